#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/array.h"
#include "core/json.h"

namespace motoric::wire {

/// Of what our server adds to openpi's protocol. Its first message has it, and so is known as ours.
inline constexpr const char* version_key = "motoric/version";
inline constexpr int protocol_version = 1;

/// A map that is packed as openpi's client and server unpack it.
class Message {
 public:
  Message& flag(std::string_view key, bool value);
  Message& count(std::string_view key, std::uint64_t value);
  Message& number(std::string_view key, double value);
  Message& text(std::string_view key, std::string_view value);
  Message& array(std::string_view key, const Shape& shape, std::span<const float> values);
  Message& array(std::string_view key, const Shape& shape, std::span<const double> values);
  Message& array(std::string_view key, const Shape& shape, std::span<const std::byte> uint8s);
  Message& map(std::string_view key, const Message& inner);
  /// Lists, or anything else that JSON can hold.
  Message& json(std::string_view key, const Json& value);

  std::string bytes() const;

 private:
  /// Adds a key, and gives the place for its value.
  std::string& add(std::string_view key);

  std::uint32_t size_ = 0;
  std::string entries_;
};

}  // namespace motoric::wire
