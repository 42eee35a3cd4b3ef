#pragma once

#include <filesystem>

namespace motoric {

/// A place beside `target` in which to write a file or a folder, so that it appears whole or not at
/// all. Orbax and the reader know its name as that of an unfinished save. No lock is taken.
class Draft {
 public:
  /// Makes the folders above the target, and removes what killed saves to it have left.
  explicit Draft(const std::filesystem::path& target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  /// Removes the draft or, after a commit, what it replaced.
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  /// Absolute, with links followed.
  const std::filesystem::path& target() const { return target_; }

  /// Flushes the draft's folders, whose files must be flushed already, and renames it. Unless
  /// `overwrite`, it takes the place of nothing but an empty folder.
  void commit(bool overwrite);

 private:
  bool replace();

  std::filesystem::path target_;
  std::filesystem::path path_;
};

/// Removes the drafts in a folder that nothing is writing any more.
void remove_abandoned_drafts(const std::filesystem::path& folder);

/// Removes a checkpoint so that no part of it is ever seen under its name.
void discard(const std::filesystem::path& path);

}  // namespace motoric
