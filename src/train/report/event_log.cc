#include "report/event_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <fstream>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/crc32c.h"
#include "checkpoint/io/disk.h"
#include "core/text.h"

// TensorFlow's formats. A file is a run of records, each of which holds a protocol buffer:
//
//   record   u64 length, u32 masked CRC of the length, Event, u32 masked CRC of the Event
//   Event    1: double wall_time, 2: int64 step, and one of
//            3: string file_version, 5: Summary, 7: SessionLog {1: status}
//   Summary  1: repeated Value {1: string tag, 2: float simple_value}
//
// Our events begin with the update, in a field that TensorBoard does not know and so skips. By it
// a resumed run finds where to cut, with no need of metrics.csv.

namespace motoric::train {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_start = "events.out.tfevents.motoric-";
constexpr unsigned update_field = 1000;
constexpr unsigned session_start = 1;
constexpr std::size_t head_bytes = 12;
constexpr std::size_t crc_bytes = 4;

enum class Wire { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

std::string little_endian(std::uint64_t value, std::size_t size) {
  std::string bytes(size, 0);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(value >> (8 * i));
  return bytes;
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

std::string key(unsigned number, Wire wire) {
  return varint(number << 3U | static_cast<unsigned>(wire));
}

std::string integer_field(unsigned number, std::uint64_t value) {
  return key(number, Wire::varint) + varint(value);
}

std::string float_field(unsigned number, float value) {
  return key(number, Wire::fixed32) + little_endian(std::bit_cast<std::uint32_t>(value), 4);
}

std::string bytes_field(unsigned number, std::string_view bytes) {
  return (key(number, Wire::bytes) + varint(bytes.size())).append(bytes);
}

std::string wall_time_field() {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return key(1, Wire::fixed64) + little_endian(std::bit_cast<std::uint64_t>(now.count()), 8);
}

std::string masked_crc(std::string_view bytes) {
  return little_endian(std::rotr(crc32c(bytes), 15) + 0xa282ead8U, crc_bytes);
}

std::string record(const std::string& event) {
  const std::string length = little_endian(event.size(), 8);
  return length + masked_crc(length) + event + masked_crc(event);
}

/// Reads the next record's event, unless it is torn or damaged.
bool read_event(std::istream& file, std::string& event) {
  constexpr std::uint64_t longest = 1U << 24U;
  std::string head(head_bytes, 0);
  if (!file.read(head.data(), head_bytes)) return false;
  const auto length = ByteReader(head).fixed<std::uint64_t>();
  if (length > longest || !head.ends_with(masked_crc(head.substr(0, 8)))) return false;
  event.resize(length);
  std::string crc(crc_bytes, 0);
  return file.read(event.data(), length).read(crc.data(), crc_bytes) && crc == masked_crc(event);
}

void cut_back(const fs::path& path, std::optional<std::uint64_t> last_update) {
  const std::string update_key = key(update_field, Wire::varint);
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_to_write(path);
  std::uint64_t end = 0;
  for (std::string event; read_event(file, event); end += head_bytes + event.size() + crc_bytes) {
    if (!event.starts_with(update_key)) continue;
    ByteReader fields(std::string_view(event).substr(update_key.size()));
    if (!last_update || fields.varint() > *last_update) break;
  }
  if (end < fs::file_size(path)) AppendFile(path, end).sync();
}

/// Cuts back our files, and names the next. TensorBoard reads them in the order of their names.
fs::path resume(const fs::path& folder, std::optional<std::uint64_t> last_update) {
  std::uint64_t latest = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(name_start)) continue;
    if (const std::optional<std::uint64_t> number = parse_digits(name.substr(name_start.size()))) {
      cut_back(entry.path(), last_update);
      latest = std::max(latest, *number);
    }
  }
  return folder / fmt::format("{}{:06}", name_start, latest + 1);
}

}  // namespace

EventLog::EventLog(const fs::path& folder, std::optional<std::uint64_t> last_update)
    : file_(resume(folder, last_update), 0) {
  file_.append(record(wall_time_field() + bytes_field(3, "brain.Event:2")));
  flush(folder);
}

void EventLog::append(const Row& row, const Metrics& timings) {
  const std::string stamp =
      integer_field(update_field, row.update) + wall_time_field() + integer_field(2, row.steps);
  // On this event a TensorBoard that is watching forgets what it has read from this step on.
  if (!has_started_) file_.append(record(stamp + bytes_field(7, integer_field(1, session_start))));
  has_started_ = true;

  std::string summary;
  for (const Metrics* metrics : {&row.metrics, &timings}) {
    for (const auto& [name, value] : *metrics) {
      summary += bytes_field(
          1, bytes_field(1, printable(name)) + float_field(2, static_cast<float>(value)));
    }
  }
  file_.append(record(stamp + bytes_field(5, summary)));
}

}  // namespace motoric::train
