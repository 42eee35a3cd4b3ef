#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

struct XXH3_state_s;

namespace motoric::integrity {

/// XXH3, 64 bits, seed 0. It runs near the speed of memory on any processor, so every load can
/// afford it. It shows accidents, not forgery.
using Hash = std::uint64_t;

Hash hash_bytes(std::span<const std::byte> bytes);
inline Hash hash_text(std::string_view text) { return hash_bytes(std::as_bytes(std::span(text))); }

/// The same hash, of bytes that come in pieces.
class Hasher {
 public:
  Hasher();

  void add(std::span<const std::byte> bytes);
  Hash result() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace motoric::integrity
