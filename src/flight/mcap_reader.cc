#include <zlib.h>

#include <algorithm>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/decompress.h"
#include "checkpoint/bytes/faults.h"
#include "checkpoint/io/input_file.h"
#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "flight/mcap.h"

namespace motoric::flight::mcap {
namespace {

constexpr std::uint64_t max_record_size = 256 << 20;

std::string_view take_string(ByteReader& reader) {
  return reader.take(reader.fixed<std::uint32_t>());
}

class Records {
 public:
  explicit Records(const Visitor& visitor) : visitor_(visitor) {}

  /// A message outside a chunk has no checksum, and may be another record with a bit flipped.
  bool wants(Op op) const {
    return op == Op::metadata ? static_cast<bool>(visitor_.metadata)
                              : visitor_.message && (op == Op::channel || op == Op::chunk);
  }

  void take(Op op, ByteReader fields) {
    if (op == Op::metadata) take_metadata(fields);
    if (op == Op::chunk) take_chunk(fields);
    take_content(op, fields);
  }

 private:
  /// The kinds that a chunk may hold.
  void take_content(Op op, ByteReader fields) {
    if (op != Op::channel && op != Op::message) return;
    const auto id = fields.fixed<std::uint16_t>();
    if (op == Op::channel) {
      fields.take(2);  // its schema
      topics_[id] = take_string(fields);
      return;
    }
    if (!topics_.contains(id)) malformed("a message is of the unknown channel {}", id);
    fields.take(4);  // its sequence number
    const auto time = fields.fixed<std::uint64_t>();
    fields.take(8);  // when it was published
    visitor_.message(topics_[id], {time, fields.rest()});
  }

  void take_metadata(ByteReader fields) const {
    const std::string_view name = take_string(fields);
    Fields values;
    for (ByteReader pairs(take_string(fields)); !pairs.rest().empty();) {
      const std::string key(take_string(pairs));
      values[key] = take_string(pairs);
    }
    visitor_.metadata(name, values);
  }

  void take_chunk(ByteReader fields) {
    fields.take(16);  // its first and last times
    const auto size = fields.fixed<std::uint64_t>();
    const auto sum = fields.fixed<std::uint32_t>();
    const std::string_view method = take_string(fields);
    std::string_view bytes = fields.take(fields.fixed<std::uint64_t>());
    std::string unpacked;
    if (method == "zstd") {
      bytes = unpacked = decompress(Compression::zstd, bytes, std::min(size, max_record_size));
    } else if (!method.empty()) {
      malformed("a chunk is compressed by '{}', and only zstd is read", printable(method));
    }
    if (bytes.size() != size ||
        (sum != 0 && sum != crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size)))
      malformed("a chunk does not match its checksum");
    for (ByteReader records(bytes); !records.rest().empty();) {
      const auto op = static_cast<Op>(records.fixed<std::uint8_t>());
      take_content(op, ByteReader(records.take(records.fixed<std::uint64_t>())));
    }
  }

  const Visitor& visitor_;
  std::map<std::uint16_t, std::string> topics_;
};

std::string read_part(const InputFile& file, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace

bool read(const std::filesystem::path& path, const Visitor& visitor) {
  if (!is_there(path)) fail("{}: there is no such file; check the path", path.string());
  const InputFile file(path);
  const std::uint64_t size = file.size();
  if (size < magic.size() || read_part(file, 0, magic.size()) != magic) {
    fail("{}: is no MCAP file; give a log that a controller or `motoric sim --log` wrote",
         path.string());
  }
  const bool is_finished =
      size >= 2 * magic.size() && read_part(file, size - magic.size(), magic.size()) == magic;

  Records records(visitor);
  std::uint64_t offset = magic.size();
  try {
    while (size - offset >= record_head_size) {
      const std::string head = read_part(file, offset, record_head_size);
      ByteReader reader(head);
      const auto op = static_cast<Op>(reader.fixed<std::uint8_t>());
      const auto length = reader.fixed<std::uint64_t>();
      if (op == Op::data_end) return true;
      // After a loss of power, a file may end in zeros.
      if (op == Op{} || length > size - offset - record_head_size) break;
      if (records.wants(op)) {
        if (length > max_record_size) malformed("a record is above the limit of 256 MiB");
        const std::string fields = read_part(file, offset + record_head_size, length);
        records.take(op, ByteReader(fields));
      }
      offset += record_head_size + length;
    }
    if (is_finished) malformed("a record runs past the end");
  } catch (const Malformed& damage) {
    // There, the last record that was begun may be zeros in part.
    if (is_finished || read_part(file, size - 1, 1)[0] != 0)
      fail("{}: is damaged at byte {}: {}; `mcap recover` saves the rest", path.string(), offset,
           damage.what());
  }
  return false;
}

}  // namespace motoric::flight::mcap
