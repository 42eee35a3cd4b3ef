#include "checkpoint/ocdbt/manifest.h"

#include <limits>

#include "checkpoint/bytes/faults.h"

namespace motoric::ocdbt {
namespace {

/// Returns whether the manifest is numbered. The other settings only guide writers.
bool read_settings(ByteReader& reader) {
  reader.take(16);  // UUID
  const std::uint64_t kind = reader.varint();
  if (kind > 1) unsupported("OCDBT manifest kind {} is not supported", kind);
  reader.skip_varints(2);  // largest inline value, largest node
  reader.take(1);          // arity of the version tree
  const std::uint64_t method = reader.varint();
  if (method > 1) unsupported("OCDBT compression {} is not supported", method);
  if (method == 1) reader.fixed<std::int32_t>();  // zstd level
  return kind == 1;
}

void read_newest_version(ByteReader& reader, Manifest& manifest) {
  const std::size_t count = read_entry_count(reader);
  if (count == 0) malformed("it lists no version");
  std::uint64_t previous = 0;
  for (const std::uint64_t generation : reader.varints(count)) {
    if (generation <= previous) malformed("its versions are out of order");
    previous = generation;
  }
  manifest.root_height = static_cast<std::uint8_t>(reader.take(count).back());
  const Reference root = read_node_references(reader, count, manifest.files).back();
  reader.take(count * sizeof(std::uint64_t));  // commit times

  constexpr std::uint64_t nowhere = std::numeric_limits<std::uint64_t>::max();
  if (root.offset != nowhere || root.length != nowhere) manifest.root = root;
}

void skip_older_versions(ByteReader& reader) {
  const std::size_t count = read_entry_count(reader);
  reader.skip_varints(5 * count);  // generation, file, offset, length, number of generations
  reader.take(count * (sizeof(std::uint64_t) + 1));  // commit time, height
}

}  // namespace

Manifest decode_manifest(std::string_view body) {
  ByteReader reader(body);
  Manifest manifest{.numbered = read_settings(reader)};
  if (!manifest.numbered) {
    manifest.files = read_file_table(reader);
    read_newest_version(reader, manifest);
    skip_older_versions(reader);
  }
  reader.expect_end();
  return manifest;
}

}  // namespace motoric::ocdbt
