#include "checkpoint/bytes/byte_reader.h"

#include <algorithm>

#include "checkpoint/bytes/faults.h"

namespace motoric {

std::string_view ByteReader::take(std::uint64_t count) {
  if (count > rest_.size()) {
    malformed("it ends early: a field needs {} bytes, and {} are left", count, rest_.size());
  }
  const std::string_view field = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return field;
}

std::uint64_t ByteReader::varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint64_t byte = fixed<std::uint8_t>();
    if (shift == 63 && byte > 1) malformed("a number overflows 64 bits");
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
}

std::size_t ByteReader::count() {
  const std::uint64_t items = varint();
  if (items > rest_.size()) {
    malformed("it claims {} entries, but only {} bytes are left", items, rest_.size());
  }
  return items;
}

std::vector<std::uint64_t> ByteReader::varints(std::size_t count) {
  std::vector<std::uint64_t> values;
  values.reserve(std::min(count, rest_.size()));
  while (values.size() < count) values.push_back(varint());
  return values;
}

void ByteReader::skip_varints(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) varint();
}

void ByteReader::expect_end() const {
  if (!rest_.empty()) malformed("{} bytes follow its last field", rest_.size());
}

}  // namespace motoric
