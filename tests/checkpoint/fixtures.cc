#include "fixtures.h"

#include <algorithm>
#include <fstream>

#include "core/file.h"
#include "forge.h"

namespace motoric::test {

fs::path fixture(std::string_view name) { return source_path("tests/fixtures/checkpoints") / name; }

std::vector<float> scrambled(std::size_t count) {
  std::vector<float> values(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    values[i] = static_cast<float>(i * i * 2654435761 % (1U << 24U));
  }
  return values;
}

std::vector<float> floats_of(Array array) {
  const Array floats = to_float32(std::move(array));
  return {floats.floats().begin(), floats.floats().end()};
}

std::string content_of(const fs::path& file) { return read_file(file, 1U << 24U); }

void overwrite(const fs::path& file, std::string_view content) {
  fs::remove(file);  // ext4 flushes a file that was truncated, which is slow
  std::ofstream(file, std::ios::binary) << content;
}

void edit(const fs::path& file, std::string_view old_text, std::string_view new_text) {
  std::string text = content_of(file);
  overwrite(file, text.replace(text.find(old_text), old_text.size(), new_text));
}

std::vector<fs::path> files_under(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path largest_file_under(const fs::path& folder) {
  return std::ranges::max(files_under(folder), {},
                          [](const fs::path& file) { return fs::file_size(file); });
}

const Leaf& leaf_at(const Checkpoint& checkpoint, std::string_view path) {
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (join_path(leaf.path) == path) return leaf;
  }
  throw std::out_of_range(std::string(path));
}

std::vector<std::string> paths_of(const Checkpoint& checkpoint) {
  std::vector<std::string> paths;
  for (const Leaf& leaf : checkpoint.leaves()) paths.push_back(join_path(leaf.path));
  return paths;
}

fs::path CheckpointTest::copy(std::string_view name, std::string_view to) const {
  fs::create_directories(at(to).parent_path());
  fs::copy(fixture(name), at(to), fs::copy_options::recursive);
  return at(to);
}

Checkpoint CheckpointTest::open(const fs::path& path) {
  notes.clear();
  return Checkpoint::open(path, [&](std::string_view note) { notes += note; });
}

std::map<std::string, std::string> CheckpointTest::load(const fs::path& path) {
  const Checkpoint checkpoint = open(path);
  std::vector<const Leaf*> arrays;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (leaf.is_array() || leaf.kind == LeafKind::unreadable) arrays.push_back(&leaf);
  }
  checkpoint.check_present(arrays);
  std::map<std::string, std::string> contents;
  for (const Leaf* leaf : arrays) {
    const std::string read = text_of(checkpoint.read(*leaf).bytes());
    std::string streamed;
    ArrayStream stream = checkpoint.stream(*leaf);
    for (auto piece = stream.next(); !piece.empty(); piece = stream.next()) {
      streamed += text_of(piece);
    }
    EXPECT_TRUE(streamed == read) << path << ": " << join_path(leaf->path);
    contents[join_path(leaf->path)] = read;
  }
  return contents;
}

testing::AssertionResult CheckpointTest::loads_policy(const fs::path& path) {
  const auto elements = [](std::size_t count) {
    return text_of(Array::from_floats({count}, scrambled(count)).bytes());
  };
  const std::map<std::string, std::string> policy{{"params/bias", elements(4)},
                                                  {"params/kernel", elements(480)},
                                                  {"step", bytes_of<std::int64_t>(7)}};
  if (load(path) == policy) return testing::AssertionSuccess();
  return testing::AssertionFailure() << path << " holds another tree";
}

testing::AssertionResult CheckpointTest::is_refused(
    const fs::path& path, std::initializer_list<std::string_view> phrases) {
  return fails_with([&] { load(path); }, phrases);
}

}  // namespace motoric::test
