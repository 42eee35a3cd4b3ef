#pragma once

#include "checkpoint/output_tree.h"
#include "core/settings.h"

namespace motoric::models {

/// The part of a checkpoint that acting needs. Optimiser state, replay buffers and the critic go,
/// each only if the model that is described without it is the same in all other entries. An array
/// whose shape alone matters keeps one row, of zeros.
OutputTree tree_for_acting(const Checkpoint& checkpoint, const Overrides& overrides);

}  // namespace motoric::models
