#pragma once

// A message of openpi's protocol: a msgpack map, in which an array is a map with binary keys.

#include <optional>
#include <string>

#include "checkpoint/msgpack/document.h"
#include "core/array.h"

namespace motoric::wire {

constexpr std::size_t max_message_depth = 16;
/// An array's elements are one value.
constexpr std::size_t max_message_values = 1 << 18;
constexpr std::size_t max_text_bytes = 1 << 14;

/// The result points into `bytes`. Throws Error unless they are one map, within the limits.
MsgpackValue parse_message(std::string_view bytes, std::string_view kind = "request");

/// One of a message's maps. A getter throws Error, with the key, for what is missing or unfit.
class Fields {
 public:
  explicit Fields(const MsgpackValue& map) : map_(&map) {}

  /// None counts as absent.
  bool has(std::string_view key) const;
  std::vector<std::string_view> keys() const;

  Fields map(std::string_view key) const;
  /// Real numbers of any type: an array, a scalar, or lists of those, which become int64 if
  /// all are integers, and else float64.
  Array array(std::string_view key) const;
  /// The same as uint8. Floats are from 0 to 1.
  Array pixels(std::string_view key) const;
  /// The same as finite doubles. A size of 0 in `shape` stands for any.
  std::vector<double> numbers(std::string_view key, const Shape& shape) const;
  /// A scalar, or an array of one element.
  double number(std::string_view key) const;
  std::size_t count(std::string_view key, std::size_t least, std::size_t most) const;
  /// False if it is absent.
  bool flag(std::string_view key) const { return has(key) && number(key) != 0; }
  /// A string, bytes, or an array of one string.
  std::string text(std::string_view key) const;

  /// Throws "'key' problem".
  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const;

 private:
  const MsgpackValue& at(std::string_view key) const;

  const MsgpackValue* map_;
  std::string path_;  ///< of a map within the message, for errors
};

/// The other side's text as an error may repeat it: short, and printable.
std::string excerpt(std::string_view text);

}  // namespace motoric::wire
