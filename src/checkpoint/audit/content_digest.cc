#include "checkpoint/audit/content_digest.h"

#include <algorithm>

#include "checkpoint/digest.h"
#include "core/text.h"

namespace motoric {
namespace {

constexpr std::string_view version = "v1:";

std::string sha256_of_text(std::string_view text) { return sha256(std::as_bytes(std::span(text))); }

}  // namespace

std::vector<NamedLeaf> content_of(const Checkpoint& checkpoint) {
  std::vector<NamedLeaf> content;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (!leaf.is_empty()) content.push_back({join_path(leaf.path), &leaf});
  }
  std::ranges::sort(content, [](const NamedLeaf& a, const NamedLeaf& b) {
    if (a.name != b.name) return a.name < b.name;
    // Keys may hold slashes, so two paths can give one name.
    return std::ranges::lexicographical_compare(a.leaf->path, b.leaf->path, {}, &Key::name,
                                                &Key::name);
  });
  return content;
}

std::size_t content_bytes(const Checkpoint& checkpoint) {
  std::size_t bytes = 0;
  for (const Leaf& leaf : checkpoint.leaves()) bytes += leaf.byte_size();
  return bytes;
}

std::string sha256_of_leaf(const Checkpoint& checkpoint, const Leaf& leaf,
                           const PieceVisitor& visit) {
  if (leaf.kind == LeafKind::string) return sha256_of_text(leaf.text);
  Sha256 elements;
  ArrayStream stream = checkpoint.stream(leaf);
  for (auto piece = stream.next(); !piece.empty(); piece = stream.next()) {
    elements.update(piece);
    if (visit) visit(piece);
  }
  return elements.finish();
}

void ContentDigest::add(const Checkpoint& checkpoint, const NamedLeaf& entry,
                        const PieceVisitor& visit) {
  const Leaf& leaf = *entry.leaf;
  const std::string type =
      leaf.is_array() ? fmt::format("{} {}", dtype_name(leaf.dtype), format_shape(leaf.shape))
                      : "string";
  listing_ += fmt::format("{}:{} {} {}\n", entry.name.size(), entry.name, type,
                          sha256_of_leaf(checkpoint, leaf, visit));
}

std::string ContentDigest::finish() const {
  return std::string(version) + sha256_of_text(listing_);
}

std::string parse_content_digest(std::string_view text) {
  constexpr std::size_t digit_count = 64;
  std::string digits = lower_case(trim(text));
  if (digits.starts_with(version)) digits.erase(0, version.size());
  if (digits.size() != digit_count ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fail(
        "'{}' is not a digest that this release knows; give '{}' and all {} hexadecimal digits, as "
        "`motoric verify` prints them",
        printable(text), version, digit_count);
  }
  return std::string(version) + digits;
}

std::string explain_other_digest(const std::filesystem::path& tree, std::string_view found,
                                 std::string_view expected) {
  return fmt::format(
      "{}: has the digest {}, but {} is expected, so it is damaged or another checkpoint; check "
      "the path and the step, or copy it again (`motoric diff` shows how two copies differ)",
      tree.string(), found, expected);
}

void expect_content(const Checkpoint& checkpoint, std::string_view expected) {
  const std::string wanted = parse_content_digest(expected);
  ContentDigest digest;
  for (const NamedLeaf& entry : content_of(checkpoint)) digest.add(checkpoint, entry);
  if (const std::string found = digest.finish(); found != wanted) {
    throw Error(explain_other_digest(checkpoint.location(), found, wanted));
  }
}

}  // namespace motoric
