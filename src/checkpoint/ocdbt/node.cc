#include "checkpoint/ocdbt/node.h"

#include "checkpoint/bytes/faults.h"

namespace motoric::ocdbt {
namespace {

void read_keys(ByteReader& reader, Node& node) {
  const std::size_t count = read_entry_count(reader);
  if (count == 0) malformed("a node has no entries");
  const PrefixedStrings keys(reader, count);
  const std::vector<std::uint64_t> prefix_lengths = reader.varints(node.height > 0 ? count : 0);
  node.entries.reserve(count);
  for (std::string& key : keys.read_suffixes(reader)) {
    if (!node.entries.empty() && key <= node.entries.back().key) {
      malformed("a node's keys are out of order");
    }
    const std::uint64_t prefix_length = node.height > 0 ? prefix_lengths[node.entries.size()] : 0;
    if (prefix_length > key.size()) {
      malformed("a key of {} bytes passes on a prefix of {}", key.size(), prefix_length);
    }
    node.entries.push_back({.key = std::move(key), .child_prefix_length = prefix_length});
  }
}

void read_values(ByteReader& reader, std::size_t body_size, Node& node) {
  for (Node::Entry& entry : node.entries) entry.target.length = reader.varint();
  std::size_t indirect_count = 0;
  for (Node::Entry& entry : node.entries) {
    const std::uint64_t kind = reader.varint();
    if (kind > 1) malformed("a value is of the unknown kind {}", kind);
    entry.is_inline = kind == 0;
    indirect_count += kind;
  }
  const std::vector<Reference> places = read_places(reader, indirect_count, node.files);
  auto place = places.begin();
  for (Node::Entry& entry : node.entries) {
    if (entry.is_inline) {
      entry.target.offset = body_size - reader.rest().size();
      reader.take(entry.target.length);
    } else {
      entry.target = {place->file, place->offset, entry.target.length};
      ++place;
    }
  }
}

void read_children(ByteReader& reader, Node& node) {
  const auto children = read_node_references(reader, node.entries.size(), node.files);
  for (std::size_t i = 0; i < children.size(); ++i) node.entries[i].target = children[i];
}

}  // namespace

Node decode_node(std::string_view body) {
  ByteReader reader(body);
  Node node{.height = reader.fixed<std::uint8_t>()};
  node.files = read_file_table(reader);
  read_keys(reader, node);
  if (node.height == 0) {
    read_values(reader, body.size(), node);
  } else {
    read_children(reader, node);
  }
  reader.expect_end();
  return node;
}

}  // namespace motoric::ocdbt
