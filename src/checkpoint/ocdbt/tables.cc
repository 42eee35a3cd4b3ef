#include "checkpoint/ocdbt/tables.h"

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"

namespace motoric::ocdbt {

PrefixedStrings::PrefixedStrings(ByteReader& reader, std::size_t count)
    : shared_(reader.varints(count - 1)), suffix_lengths_(reader.varints(count)) {}

std::vector<std::string> PrefixedStrings::read_suffixes(ByteReader& reader) const {
  std::vector<std::string> strings;
  strings.reserve(suffix_lengths_.size());
  std::size_t total = 0;
  for (std::size_t i = 0; i < suffix_lengths_.size(); ++i) {
    std::string text;
    if (i > 0) {
      if (shared_[i - 1] > strings.back().size()) {
        malformed("a name shares {} bytes with one of {}", shared_[i - 1], strings.back().size());
      }
      text = strings.back().substr(0, shared_[i - 1]);
    }
    text += reader.take(suffix_lengths_[i]);
    total += text.size();
    limits::metadata_bytes.check(total, "the length of its names");
    strings.push_back(std::move(text));
  }
  return strings;
}

std::size_t read_entry_count(ByteReader& reader) {
  const std::size_t count = reader.count();
  if (count > max_entries) malformed("it has {} entries, and at most {} fit", count, max_entries);
  return count;
}

std::vector<DataFile> read_file_table(ByteReader& reader) {
  const std::size_t count = read_entry_count(reader);
  if (count == 0) return {};
  const PrefixedStrings paths(reader, count);
  const std::vector<std::uint64_t> base_lengths = reader.varints(count);
  std::vector<DataFile> files;
  for (std::string& path : paths.read_suffixes(reader)) {
    const std::uint64_t base_length = base_lengths[files.size()];
    if (base_length > path.size()) {
      malformed("a path of {} bytes has a base of {}", path.size(), base_length);
    }
    files.push_back({std::move(path), base_length});
  }
  return files;
}

std::vector<Reference> read_places(ByteReader& reader, std::size_t count,
                                   std::span<const DataFile> files) {
  std::vector<Reference> references;
  for (const std::uint64_t file : reader.varints(count)) {
    if (file >= files.size()) malformed("it points to file {} of {}", file, files.size());
    references.push_back({file});
  }
  for (Reference& reference : references) reference.offset = reader.varint();
  return references;
}

std::vector<Reference> read_node_references(ByteReader& reader, std::size_t count,
                                            std::span<const DataFile> files) {
  std::vector<Reference> references = read_places(reader, count, files);
  for (Reference& reference : references) reference.length = reader.varint();
  reader.skip_varints(3 * count);  // the keys, node bytes and value bytes below each
  return references;
}

}  // namespace motoric::ocdbt
