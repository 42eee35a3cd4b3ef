#pragma once

#include <filesystem>

#include "checkpoint/tree_index.h"
#include "core/error.h"

namespace motoric::orbax {

/// Indexes a tree directory of any age, or a lone msgpack file. With `lacks_digests`, a tree that
/// says that it was saved with digests is refused.
TreeIndex open_tree(const std::filesystem::path& location, const Notes& notes,
                    const OnDamage& on_damage = {}, bool lacks_digests = false);

}  // namespace motoric::orbax
