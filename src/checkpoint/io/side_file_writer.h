#pragma once

#include <deque>
#include <filesystem>
#include <span>

#include "checkpoint/integrity/digests.h"
#include "checkpoint/io/draft.h"
#include "checkpoint/output_tree.h"

namespace motoric {

/// Writes the file under its name in a draft's folder, and returns its hash.
integrity::Hash write_side_file(const std::filesystem::path& folder, const SideFile& file);

/// Files that go outside a checkpoint's own draft, and that other checkpoints may share.
class FilesBeside {
 public:
  /// Drafts those that are not in `folder` yet. Throws if another file has the name of one: no
  /// rename could replace both it and its checkpoint at once.
  FilesBeside(const std::filesystem::path& folder, std::span<const SideFile> files);

  const std::vector<integrity::FileDigest>& digests() const { return digests_; }
  void commit();

 private:
  std::deque<Draft> drafts_;
  std::vector<integrity::FileDigest> digests_;
};

}  // namespace motoric
