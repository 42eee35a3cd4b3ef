#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

struct SHA256state_st;  // NOLINT(readability-identifier-naming): OpenSSL's

namespace motoric {

/// In lower-case hexadecimal.
std::string sha256(std::span<const std::byte> bytes);

/// The same, of bytes that come in pieces.
class Sha256 {
 public:
  Sha256();

  void update(std::span<const std::byte> bytes);
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st, void (*)(SHA256state_st*)> context_;
};

}  // namespace motoric
