#pragma once

#include "checkpoint/output_tree.h"
#include "core/settings.h"

namespace motoric::models {

/// Stores narrowly those of a checkpoint's leaves that its acting entry multiplies narrowly, at the
/// setting `precision`. All the others stay as they are. `tree` has some or all of the leaves.
OutputTree narrow_tree(OutputTree tree, const Checkpoint& checkpoint, const Overrides& overrides);

}  // namespace motoric::models
