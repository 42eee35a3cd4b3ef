#pragma once

// The encoding of ROS 2's messages: four bytes that say "little-endian", and then the fields, each
// aligned to its own size. An array of fixed size has no length before it.

#include <array>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

#include "checkpoint/bytes/byte_reader.h"

namespace motoric::flight {

inline constexpr std::array<char, 4> cdr_head{0, 1, 0, 0};

/// With no room given, it only measures.
class CdrWriter {
 public:
  explicit CdrWriter(char* room = nullptr) noexcept : room_(room) { copy(std::span(cdr_head)); }

  std::size_t size() const noexcept { return size_; }

  template <class... Fields>
  void operator()(const Fields&... fields) noexcept {
    (add(fields), ...);
  }

 private:
  template <class T, std::size_t Size>
  void copy(std::span<T, Size> values) noexcept {
    if (room_ != nullptr && !values.empty())
      std::memcpy(room_ + size_, values.data(), values.size_bytes());
    size_ += values.size_bytes();
  }

  template <class T, std::size_t Size>
  void add(std::span<T, Size> values) noexcept {
    while ((size_ - cdr_head.size()) % sizeof(T) != 0) copy(std::span("", 1));
    copy(values);
  }

  template <class T>
    requires std::is_arithmetic_v<T>
  void add(T value) noexcept {
    add(std::span(&value, 1));
  }

  void add(std::string_view text) noexcept {
    add(static_cast<std::uint32_t>(text.size() + 1));
    copy(std::span(text));
    add('\0');
  }

  char* room_;
  std::size_t size_ = 0;
};

/// Throws Malformed rather than pass the end.
class CdrReader {
 public:
  explicit CdrReader(std::string_view message) : reader_(message) {
    reader_.take(cdr_head.size());
    size_ = reader_.rest().size();
  }

  template <class T>
  void fill(std::span<T> values) {
    reader_.take((sizeof(T) - (size_ - reader_.rest().size()) % sizeof(T)) % sizeof(T));
    const std::string_view bytes = reader_.take(values.size_bytes());
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  }

  template <class T>
  T take() {
    T value;
    fill(std::span<T>(&value, 1));
    return value;
  }

  /// A string with its closing zero, or a sequence of bytes.
  std::string_view take_bytes() { return reader_.take(take<std::uint32_t>()); }

 private:
  ByteReader reader_;
  std::size_t size_ = 0;
};

}  // namespace motoric::flight
