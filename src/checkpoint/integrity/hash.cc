#include "checkpoint/integrity/hash.h"

#include <xxhash.h>

#include <new>

namespace motoric::integrity {

Hash hash_bytes(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void Hasher::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

Hash Hasher::result() const { return XXH3_64bits_digest(state_.get()); }

}  // namespace motoric::integrity
