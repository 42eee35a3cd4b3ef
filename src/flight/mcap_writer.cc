#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <concepts>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/io/disk.h"
#include "core/error.h"
#include "flight/mcap.h"

namespace motoric::flight::mcap {
namespace {

constexpr std::size_t full_chunk_size = 1 << 20;
constexpr std::string_view compression = "zstd";
/// Of a chunk's fields before its records.
constexpr std::size_t chunk_head_size = 3 * 8 + 4 + 4 + compression.size() + 8;

/// Bytes that follow without their length.
struct Raw {
  std::string_view bytes;
};

void put_field(std::string& out, std::unsigned_integral auto value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}
void put_field(std::string& out, Raw raw) { out += raw.bytes; }
/// A string, or an encoded map or array.
void put_field(std::string& out, std::string_view bytes) {
  put_field(out, static_cast<std::uint32_t>(bytes.size()));
  out += bytes;
}

void put_fields(std::string& out, const auto&... fields) { (put_field(out, fields), ...); }

void put_record(std::string& out, Op op, const auto&... fields) {
  put_fields(out, static_cast<std::uint8_t>(op), std::uint64_t{0});
  const std::size_t start = out.size();
  put_fields(out, fields...);
  const std::uint64_t length = out.size() - start;
  std::memcpy(&out[start - sizeof length], &length, sizeof length);
}

std::string encode(const Fields& fields) {
  std::string bytes;
  for (const auto& [key, value] : fields) put_fields(bytes, key, value);
  return bytes;
}

/// A schema's is the same. None may be 0.
std::uint16_t id_of(std::size_t channel) { return static_cast<std::uint16_t>(channel + 1); }

}  // namespace

struct Writer::Impl {
  struct Track {
    Channel channel;
    std::string index;  ///< of its messages in the open chunk
    std::uint64_t count = 0;
  };

  /// The start of a record that is in the file.
  struct Found {
    Op op;
    std::uint64_t offset;
    std::uint64_t end;
    std::string head;
  };

  explicit Impl(std::filesystem::path its_path)
      : path(std::move(its_path)),
        descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor >= 0) return;
    if (errno == EEXIST)
      fail("{}: exists, and a log is never overwritten; choose another name", path.string());
    fail_to_write(path);
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { ::close(descriptor); }

  std::uint64_t position() const { return written + pending.size(); }

  void write_pending() {
    for (std::string_view rest = pending; !rest.empty();) {
      const ssize_t count = ::write(descriptor, rest.data(), rest.size());
      if (count < 0 && errno != EINTR) fail_to_write(path);
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
    written += pending.size();
    pending.clear();
  }

  void put_schemas() {
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      const Channel& channel = tracks[i].channel;
      put_record(pending, Op::schema, id_of(i), channel.type, "ros2msg", channel.definition);
    }
  }

  void put_channels() {
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      put_record(pending, Op::channel, id_of(i), id_of(i), tracks[i].channel.topic, "cdr",
                 encode({{"offered_qos_profiles", ""}}));
    }
  }

  void close_chunk() {
    if (chunk.empty()) return;
    packed.resize(ZSTD_compressBound(chunk.size()));
    const std::size_t size = ZSTD_compressCCtx(compressor.get(), packed.data(), packed.size(),
                                               chunk.data(), chunk.size(), 1);
    if (ZSTD_isError(size) != 0) fail("{}: {}", path.string(), ZSTD_getErrorName(size));
    const auto sum = static_cast<std::uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()));
    put_record(pending, Op::chunk, chunk_start, last_time, std::uint64_t{chunk.size()}, sum,
               compression, std::uint64_t{size}, Raw{{packed.data(), size}});
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      if (!tracks[i].index.empty())
        put_record(pending, Op::message_index, id_of(i), tracks[i].index);
      tracks[i].index.clear();
    }
    chunk.clear();
    ++chunks;
    write_pending();
  }

  Found find_at(std::uint64_t offset) const {
    std::string bytes(256, '\0');  // enough for a chunk's head, or our metadata's names
    if (::pread(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)) <= 0)
      fail("{}: was cut while it was being written", path.string());
    ByteReader reader(bytes);
    const auto op = static_cast<Op>(reader.fixed<std::uint8_t>());
    const std::uint64_t end = offset + record_head_size + reader.fixed<std::uint64_t>();
    return {op, offset, end, std::string(reader.rest())};
  }

  /// The indexes are made from the file itself, so that nothing is kept for them meanwhile.
  void index_each(Op op, std::uint64_t data_end, void (Impl::*index)(const Found&)) {
    for (std::uint64_t offset = magic.size(); offset < data_end;) {
      const Found record = find_at(offset);
      if (record.op == op) (this->*index)(record);
      if (pending.size() >= full_chunk_size) write_pending();
      offset = record.end;
    }
  }

  void index_chunk(const Found& record) {
    std::string offsets;
    Found next = find_at(record.end);
    for (; next.op == Op::message_index; next = find_at(next.end))
      put_fields(offsets, ByteReader(next.head).fixed<std::uint16_t>(), next.offset);
    ByteReader head(record.head);
    const Raw times{head.take(16)};
    const std::uint64_t length = record.end - record.offset;
    put_record(pending, Op::chunk_index, times, record.offset, length, offsets,
               next.offset - record.end, compression, length - record_head_size - chunk_head_size,
               head.fixed<std::uint64_t>());
  }

  void index_metadata(const Found& record) {
    ByteReader head(record.head);
    put_record(pending, Op::metadata_index, record.offset, record.end - record.offset,
               head.take(head.fixed<std::uint32_t>()));
  }

  void put_statistics() {
    std::string counts;
    for (std::size_t i = 0; i < tracks.size(); ++i) put_fields(counts, id_of(i), tracks[i].count);
    put_record(pending, Op::statistics, messages, static_cast<std::uint16_t>(tracks.size()),
               static_cast<std::uint32_t>(tracks.size()), std::uint32_t{0}, metadata, chunks,
               first_time, last_time, counts);
  }

  std::filesystem::path path;
  int descriptor;
  std::uint64_t written = 0;
  std::string pending;

  std::vector<Track> tracks;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string chunk;
  std::string packed;
  std::uint64_t chunk_start = 0;

  std::uint64_t messages = 0;
  std::uint32_t chunks = 0;
  std::uint32_t metadata = 0;
  std::uint64_t first_time = 0;
  std::uint64_t last_time = 0;
};

Writer::Writer(const std::filesystem::path& path, std::vector<Channel> channels)
    : impl_(std::make_unique<Impl>(path)) {
  for (Channel& channel : channels) impl_->tracks.push_back({std::move(channel)});
  impl_->pending = magic;
  put_record(impl_->pending, Op::header, "ros2", "motoric");
  impl_->put_schemas();
  impl_->put_channels();
}

Writer::~Writer() = default;

void Writer::add_metadata(std::string_view name, const Fields& fields) {
  put_record(impl_->pending, Op::metadata, name, encode(fields));
  ++impl_->metadata;
  impl_->write_pending();
}

void Writer::add(std::size_t channel, const Message& message) {
  Impl& self = *impl_;
  if (self.messages++ == 0) self.first_time = message.time;
  if (self.chunk.empty()) self.chunk_start = message.time;
  self.last_time = message.time;
  Impl::Track& track = self.tracks[channel];
  put_fields(track.index, message.time, std::uint64_t{self.chunk.size()});
  put_record(self.chunk, Op::message, id_of(channel), static_cast<std::uint32_t>(++track.count),
             message.time, message.time, Raw{message.data});
  if (self.chunk.size() >= full_chunk_size) self.close_chunk();
}

void Writer::flush() { impl_->close_chunk(); }

void Writer::sync() {
  if (::fdatasync(impl_->descriptor) != 0) fail_to_write(impl_->path);
}

void Writer::finish() {
  Impl& self = *impl_;
  self.close_chunk();
  const std::uint64_t data_end = self.position();
  put_record(self.pending, Op::data_end, std::uint32_t{0});  // a checksum of 0 stands for none
  self.write_pending();

  const std::uint64_t summary = self.position();
  std::string groups;
  const auto group = [&](Op op, const auto& put) {
    const std::uint64_t start = self.position();
    put();
    if (self.position() == start) return;
    put_record(groups, Op::summary_offset, static_cast<std::uint8_t>(op), start,
               self.position() - start);
  };
  group(Op::schema, [&] { self.put_schemas(); });
  group(Op::channel, [&] { self.put_channels(); });
  group(Op::statistics, [&] { self.put_statistics(); });
  group(Op::chunk_index, [&] { self.index_each(Op::chunk, data_end, &Impl::index_chunk); });
  group(Op::metadata_index,
        [&] { self.index_each(Op::metadata, data_end, &Impl::index_metadata); });

  const std::uint64_t groups_start = self.position();
  self.pending += groups;
  put_record(self.pending, Op::footer, summary, groups_start, std::uint32_t{0});
  self.pending += magic;
  self.write_pending();
  sync();
}

}  // namespace motoric::flight::mcap
