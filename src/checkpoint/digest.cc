#include "checkpoint/digest.h"

#include <openssl/sha.h>

#include <array>

#include "core/error.h"

namespace motoric {

std::string sha256(std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  if (SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data()) ==
      nullptr) {
    fail("OpenSSL cannot compute SHA-256; check its configuration");
  }
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace motoric
