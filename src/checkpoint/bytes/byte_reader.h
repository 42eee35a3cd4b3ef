#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace motoric {

/// Takes fields from the front of some bytes. Throws Malformed rather than pass their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t count);

  /// A little-endian integer.
  template <class T>
  T fixed() {
    T value;
    const std::string_view field = take(sizeof value);
    std::memcpy(&value, field.data(), field.size());
    return value;
  }

  /// Unsigned LEB128: seven bits a byte, low group first, and the top bit set while more follow.
  std::uint64_t varint();
  /// A varint that counts items of at least one byte each, and so cannot exceed the bytes left.
  std::size_t count();
  std::vector<std::uint64_t> varints(std::size_t count);
  void skip_varints(std::size_t count);

  std::string_view rest() const { return rest_; }
  void expect_end() const;

 private:
  std::string_view rest_;
};

}  // namespace motoric
