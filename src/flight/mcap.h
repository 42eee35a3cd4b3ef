#pragma once

// MCAP, as https://mcap.dev/spec gives it: records of an opcode, a length and fields, between two
// magic numbers. Messages lie in chunks, and a summary at the end indexes those.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace motoric::flight::mcap {

inline constexpr std::string_view magic = "\x89MCAP0\r\n";
/// Of an opcode and a length.
inline constexpr std::size_t record_head_size = 9;

enum class Op : std::uint8_t {
  header = 1,
  footer,
  schema,
  channel,
  message,
  chunk,
  message_index,
  chunk_index,
  statistics = 11,
  metadata,
  metadata_index,
  summary_offset,
  data_end,
};

using Fields = std::map<std::string, std::string>;

/// A topic of ROS 2 messages in CDR, and their definition.
struct Channel {
  std::string topic;
  std::string type;
  std::string definition;
};

struct Message {
  std::uint64_t time = 0;  ///< in nanoseconds
  std::string_view data;
};

/// All that was flushed can be read, whether or not the file is ever finished. Its memory does not
/// grow with the file.
class Writer {
 public:
  /// Throws if the file exists.
  Writer(const std::filesystem::path& path, std::vector<Channel> channels);
  ~Writer();

  void add_metadata(std::string_view name, const Fields& fields);
  /// `channel` is a place in the list. Times must not fall.
  void add(std::size_t channel, const Message& message);
  /// Hands the messages so far to the system, which keeps them if this process dies.
  void flush();
  /// Waits until those are on the disk.
  void sync();
  void finish();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct Visitor {
  std::function<void(std::string_view name, const Fields&)> metadata;
  /// If this is empty, chunks are passed over.
  std::function<void(std::string_view topic, const Message&)> message;
};

/// Shows the records in the order of the file, and says whether it was finished. If not, it ends at
/// the last whole record. Throws Error for damage before that.
bool read(const std::filesystem::path& path, const Visitor& visitor);

}  // namespace motoric::flight::mcap
