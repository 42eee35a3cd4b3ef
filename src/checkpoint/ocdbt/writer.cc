#include "checkpoint/ocdbt/writer.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <random>
#include <utility>

#include "checkpoint/bytes/crc32c.h"
#include "checkpoint/ocdbt/database.h"
#include "checkpoint/ocdbt/envelope.h"
#include "core/error.h"

namespace motoric::ocdbt {
namespace {

namespace fs = std::filesystem;

// Orbax's own settings.
constexpr std::size_t max_inline_bytes = 1024;
constexpr std::size_t max_node_bytes = 100'000'000;
constexpr char version_arity_log2 = 4;

/// So one interior node, within its own limit, is enough for any tree.
constexpr std::size_t leaf_node_bytes = std::size_t{1} << 20U;

/// Builds the body of an envelope.
struct Body {
  std::string bytes;

  template <class T>
  void fixed(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
  }
  void zeros(std::size_t count) { bytes.append(count, '\0'); }
  template <class Rows, class Field>
  void column(const Rows& rows, const Field& field) {
    for (const auto& row : rows) varint(std::invoke(field, row));
  }

  /// One path, with no base.
  void file_table(std::string_view path) {
    varint(1);
    varint(path.size());
    varint(0);
    bytes += path;
  }
  /// No key shares bytes with the one before, or passes a prefix on.
  template <class Rows, class Field>
  void keys(const Rows& rows, const Field& key, bool is_interior) {
    varint(rows.size());
    zeros(rows.size() - 1);
    column(rows, [&](const auto& row) { return (row.*key).size(); });
    zeros(is_interior ? rows.size() : 0);
    for (const auto& row : rows) bytes += row.*key;
  }
  template <class Node>
  void references(std::span<const Node> nodes) {
    zeros(nodes.size());  // the index of the file
    for (const auto field :
         {&Node::offset, &Node::length, &Node::keys, &Node::node_bytes, &Node::value_bytes}) {
      column(nodes, field);
    }
  }
};

std::string encode_envelope(std::string_view body, std::string_view magic) {
  constexpr std::size_t overhead = 18;
  Body envelope{std::string(magic)};
  envelope.fixed<std::uint64_t>(body.size() + overhead);
  envelope.zeros(2);  // the version, and no compression
  envelope.bytes += body;
  envelope.fixed(crc32c(envelope.bytes));
  return std::move(envelope.bytes);
}

std::string random_digits(std::size_t count) {
  std::random_device random;
  std::string digits;
  while (digits.size() < count) digits += fmt::format("{:08x}", random());
  return digits;
}

fs::path prepare(const fs::path& folder, const fs::path& data_name) {
  make_folders(folder, data_name.parent_path());
  return folder / data_name;
}

}  // namespace

Writer::Writer(fs::path folder)
    : folder_(std::move(folder)),
      data_name_("d/" + random_digits(32)),
      data_(prepare(folder_, data_name_)) {}

void Writer::start(std::string key) { entries_.push_back({std::move(key), {}, data_.size()}); }

void Writer::append(std::string_view bytes) {
  Entry& entry = entries_.back();
  entry.length += bytes.size();
  if (entry.length <= max_inline_bytes) {
    entry.inline_value += bytes;
    return;
  }
  data_.append(std::exchange(entry.inline_value, {}));
  data_.append(bytes);
}

void Writer::finish() {
  std::ranges::sort(entries_, {}, &Entry::key);
  std::vector<Subtree> leaves;
  for (std::span<const Entry> rest = entries_; !rest.empty();) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < rest.size() && bytes < leaf_node_bytes; ++count) {
      bytes += rest[count].key.size() + rest[count].inline_value.size();
    }
    leaves.push_back(write_leaf(rest.first(count)));
    rest = rest.subspan(count);
  }
  constexpr std::uint64_t nowhere = std::numeric_limits<std::uint64_t>::max();
  if (leaves.empty()) leaves.push_back({.offset = nowhere, .length = nowhere});
  const Subtree root = leaves.size() == 1 ? leaves.front() : write_interior(leaves);
  data_.finish();
  write_manifest(root, leaves.size() == 1 ? 0 : 1);
}

Writer::Subtree Writer::write_leaf(std::span<const Entry> entries) {
  Subtree subtree{.first_key = entries.front().key, .keys = entries.size()};
  std::vector<std::uint64_t> offsets;
  const auto is_indirect = [](const Entry& entry) { return entry.length > max_inline_bytes; };
  for (const Entry& entry : entries) {
    if (!is_indirect(entry)) continue;
    offsets.push_back(entry.offset);
    subtree.value_bytes += entry.length;
  }
  Body body;
  body.fixed<char>(0);
  body.file_table(data_name_);
  body.keys(entries, &Entry::key, false);
  body.column(entries, &Entry::length);
  body.column(entries, is_indirect);
  body.zeros(offsets.size());
  body.column(offsets, std::identity{});
  for (const Entry& entry : entries) body.bytes += entry.inline_value;
  return write_node(body.bytes, std::move(subtree));
}

Writer::Subtree Writer::write_interior(std::span<const Subtree> children) {
  Subtree subtree;
  for (const Subtree& child : children) {
    subtree.keys += child.keys;
    subtree.node_bytes += child.node_bytes;
    subtree.value_bytes += child.value_bytes;
  }
  Body body;
  body.fixed<char>(1);
  body.file_table(data_name_);
  body.keys(children, &Subtree::first_key, true);
  body.references(children);
  return write_node(body.bytes, std::move(subtree));
}

Writer::Subtree Writer::write_node(std::string_view body, Subtree subtree) {
  const std::string node = encode_envelope(body, node_magic);
  subtree.offset = data_.size();
  subtree.length = node.size();
  subtree.node_bytes += node.size();
  data_.append(node);
  return subtree;
}

void Writer::write_manifest(const Subtree& root, char height) const {
  Body body{random_digits(16)};  // the UUID
  body.varint(0);                // a single manifest
  body.varint(max_inline_bytes);
  body.varint(max_node_bytes);
  body.fixed(version_arity_log2);
  body.varint(0);  // no compression
  body.file_table(root.keys > 0 ? data_name_ : "");
  body.varint(1);  // one version,
  body.varint(1);  // the first generation
  body.fixed(height);
  body.references(std::span(&root, 1));
  body.fixed<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() /
                            std::chrono::nanoseconds(1));
  body.varint(0);  // no older versions
  write_new_file(folder_ / manifest_name, encode_envelope(body.bytes, manifest_magic));
}

}  // namespace motoric::ocdbt
