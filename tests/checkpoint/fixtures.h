#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "support/support.h"

/// The files that tests/fixtures/make_fixtures.py wrote, and ways to damage copies of them.
namespace motoric::test {

namespace fs = std::filesystem;

constexpr std::string_view lfs_pointer =
    "version https://git-lfs.github.com/spec/v1\n"
    "oid sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\nsize 128\n";

fs::path fixture(std::string_view name);

/// The script's formula for the elements of an array.
std::vector<float> scrambled(std::size_t count);
std::vector<float> floats_of(Array array);

std::string content_of(const fs::path& file);
void overwrite(const fs::path& file, std::string_view content);
/// Replaces the first `old_text` in a file, which must have one.
void edit(const fs::path& file, std::string_view old_text, std::string_view new_text);
/// The regular files under a path, sorted.
std::vector<fs::path> files_under(const fs::path& path);
fs::path largest_file_under(const fs::path& folder);

const Leaf& leaf_at(const Checkpoint& checkpoint, std::string_view path);
std::vector<std::string> paths_of(const Checkpoint& checkpoint);

/// A scratch folder, and a record of the notes that opening gives.
class CheckpointTest : public testing::Test {
 protected:
  fs::path at(std::string_view relative) const { return scratch.path() / relative; }
  /// Copies a fixture into the scratch folder.
  fs::path copy(std::string_view name, std::string_view to = "copy") const;

  Checkpoint open(const fs::path& path);
  /// Opens, checks and reads all arrays, as a user of the reader would: path -> bytes.
  std::map<std::string, std::string> load(const fs::path& path);
  /// Succeeds if the path leads to the tree that the script calls `policy`.
  testing::AssertionResult loads_policy(const fs::path& path);
  testing::AssertionResult is_refused(const fs::path& path,
                                      std::initializer_list<std::string_view> phrases);

  ScratchFolder scratch;
  std::string notes;
};

}  // namespace motoric::test
