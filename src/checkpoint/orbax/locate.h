#pragma once

#include <filesystem>
#include <vector>

#include "core/error.h"

namespace motoric::orbax {

struct Location {
  /// A tree directory, or a file.
  std::filesystem::path path;
  /// If the newest of several steps was chosen, the one before it.
  std::filesystem::path older_step;
  /// The other trees of the step, if that or its run was named.
  std::vector<std::filesystem::path> other_items;

  /// Throws `error` again, and points to the older step if there is one. It is never opened in the
  /// newest one's place.
  [[noreturn]] void rethrow(const Error& error) const;
};

/// Goes down from a run, step or item folder to one tree. Paths are joined as text, so links stay
/// as they are. With `any_item`, a tie between the items of a step is no error, and no choice of
/// item is announced.
Location locate(const std::filesystem::path& path, const Notes& notes, bool any_item = false);

}  // namespace motoric::orbax
