#pragma once

#include <filesystem>
#include <string_view>

#include "checkpoint/integrity/digests.h"
#include "checkpoint/output_tree.h"

namespace motoric::orbax {

/// Throws Unsupported for an arranged tree in which Orbax would take one leaf for another.
void check_names(const OutputTree& tree);

/// Fills an existing folder with the files of a tree directory, all but the digests, which it
/// returns. The tree is arranged, and `custom_metadata` is JSON.
integrity::Digests write_tree(const std::filesystem::path& folder, const OutputTree& tree,
                              std::string_view custom_metadata);

}  // namespace motoric::orbax
