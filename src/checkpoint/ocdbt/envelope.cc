#include "checkpoint/ocdbt/envelope.h"

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/crc32c.h"
#include "checkpoint/bytes/decompress.h"
#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"

namespace motoric::ocdbt {

std::string decode_envelope(std::string_view bytes, std::string_view magic) {
  constexpr std::size_t fixed_header_bytes = 12;
  if (bytes.size() < fixed_header_bytes) malformed("it is cut short at {} bytes", bytes.size());
  ByteReader header(bytes);
  if (header.take(magic.size()) != magic) {
    malformed("the mark of an OCDBT {} is not where it should be",
              magic == manifest_magic ? "manifest" : "node");
  }
  if (const auto length = header.fixed<std::uint64_t>(); length != bytes.size()) {
    malformed("{}it has {} bytes, but its header gives a length of {}",
              length > bytes.size() ? "it is cut short: " : "", bytes.size(), length);
  }

  ByteReader reader(strip_crc32c(bytes));
  reader.take(fixed_header_bytes);
  if (const std::uint64_t version = reader.varint(); version != 0) {
    unsupported("it is in OCDBT version {}, and only 0 is supported", version);
  }
  const std::uint64_t compression = reader.varint();
  if (compression == 0) return std::string(reader.rest());
  if (compression != 1) unsupported("OCDBT compression {} is not supported", compression);
  try {
    return decompress(Compression::zstd, reader.rest(), limits::metadata_bytes);
  } catch (const TooLong&) {
    limits::metadata_bytes.refuse("its decoded index");
  }
}

}  // namespace motoric::ocdbt
