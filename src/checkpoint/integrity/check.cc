#include "checkpoint/integrity/check.h"

#include <algorithm>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/extent.h"
#include "checkpoint/limits.h"
#include "checkpoint/orbax/folder.h"

namespace motoric::integrity {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view other_copy = "use another copy, or an earlier step";

std::optional<std::string> find_alteration(const fs::path& location, const FileDigest& saved) {
  const fs::path file = place_of(location, saved.name);
  if (!entry_exists(file)) {
    if (!saved.is_needed) return std::nullopt;
    return fmt::format(
        "{}: is absent, but was saved with the checkpoint; copy it too or, if you removed it on "
        "purpose, run {}",
        file.string(), seal_command(location));
  }
  if (auto shortfall = find_shortfall(file, 0)) return shortfall;
  if (hash_file(file) == saved.hash) return std::nullopt;
  const std::optional<std::string_view> stand_in = explain_stand_in(signature_of_file(file));
  if (stand_in) return fmt::format("{}: {}", file.string(), *stand_in);
  return fmt::format(
      "{}: does not match its digest, so it was edited or damaged since it was saved; copy it "
      "again or, if you edited it on purpose, run {}",
      file.string(), seal_command(location));
}

}  // namespace

std::optional<Digests> read_digests(const fs::path& location) {
  const fs::path file = location / digests_name;
  if (!entry_exists(file) || orbax::is_folder(file)) return std::nullopt;
  const Extent stored = Extent::whole_file(file);
  try {
    return decode_digests(stored.read(limits::metadata_bytes));
  } catch (const Malformed& cause) {
    if (explain_stand_in(signature_of_file(file))) fail_damaged(file, cause.what());
    fail(
        "{}: is damaged: {}; copy it again or, to trust the checkpoint as it now is, delete this "
        "file and run {}",
        file.string(), cause.what(), seal_command(location));
  } catch (const Unsupported& cause) {
    fail("{}: cannot be read: {}; use a newer motoric", file.string(), cause.what());
  }
}

void fail_without_digests(const fs::path& location) {
  fail(
      "{}: is absent, but the checkpoint was saved with it, so nothing can be checked; copy it too "
      "or, to trust the checkpoint as it now is, run {}",
      (location / digests_name).string(), seal_command(location));
}

fs::path place_of(const fs::path& location, std::string_view name) {
  fs::path folder = orbax::is_folder(location) ? location : location.parent_path();
  for (; name.starts_with("../"); name.remove_prefix(3)) folder = orbax::folder_above(folder);
  return folder / name;
}

Hash hash_file(const fs::path& file) {
  constexpr std::size_t longest_text = 16 * limits::mebibyte;
  const Extent stored = Extent::whole_file(file);
  if (stored.size() <= longest_text) {
    const std::string bytes = stored.read(longest_text);
    return hash_text(bytes.find('\0') == std::string::npos ? normalise_text(bytes) : bytes);
  }
  Hasher hasher;
  const NextBlock next = stored.blocks();
  for (std::string_view block = next(); !block.empty(); block = next()) {
    hasher.add(std::as_bytes(std::span(block)));
  }
  return hasher.result();
}

std::vector<std::string> find_altered_files(const fs::path& location, const Digests& digests,
                                            bool spare_too) {
  std::vector<std::string> problems;
  for (const FileDigest& file : digests.files) {
    if (!file.is_needed && !spare_too) continue;
    if (auto problem = find_alteration(location, file)) problems.push_back(std::move(*problem));
  }
  return problems;
}

std::optional<std::string> find_tree_change(const fs::path& location, const Digests& digests,
                                            std::span<const Leaf> leaves) {
  TreeHasher hasher;
  for (const Leaf& leaf : leaves) hasher.add(leaf);
  const auto arrays = std::ranges::count_if(leaves, &Leaf::is_array);
  if (hasher.result() == digests.tree &&
      (digests.arrays.empty() || std::ssize(digests.arrays) == arrays)) {
    return std::nullopt;
  }
  return fmt::format(
      "{}: its tree does not match its digest: a key, type, shape or string was changed or lost "
      "since it was saved; {}",
      location.string(), other_copy);
}

void check_array(const fs::path& location, Hash found, std::span<const Hash> saved) {
  if (std::ranges::binary_search(saved, found)) return;
  fail("{}: is damaged: an array does not match its digest; {}", location.string(), other_copy);
}

ByteStream checked_stream(fs::path location, ByteStream bytes, std::size_t size,
                          std::span<const Hash> saved) {
  return [location = std::move(location), bytes = std::move(bytes), size, saved,
          hasher = std::make_shared<Hasher>()](std::span<std::byte> output) mutable {
    bytes(output);
    hasher->add(output);
    size -= output.size();
    if (size == 0) check_array(location, hasher->result(), saved);
  };
}

std::string seal_command(const fs::path& location) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
  const std::string path = (location.native().starts_with('-') ? "./" : "") + location.string();
  if (path.find_first_not_of(plain) == std::string::npos) return "`motoric seal " + path + "`";
  std::string quoted;
  for (const char c : path) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return "`motoric seal '" + quoted + "'`";
}

}  // namespace motoric::integrity
