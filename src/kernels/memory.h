#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace motoric::kernels {

constexpr std::size_t cache_line_bytes = 64;
constexpr std::size_t cache_line_floats = cache_line_bytes / sizeof(float);

/// Starts a cache line on its way to L2. The address may lie outside any array.
inline void prefetch(const float* base, std::size_t offset = 0) {
  __builtin_prefetch(reinterpret_cast<const char*>(base) + offset * sizeof(float), 0, 2);
}

/// Unset floats, aligned to a cache line. A large block asks for huge pages: they fault in faster,
/// and being contiguous they spread evenly over the sets of L2, so that it holds all that fits.
class Memory {
 public:
  Memory() = default;
  /// Throws if the machine has not that much.
  explicit Memory(std::size_t floats);

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* block) const { std::free(block); }
  };
  std::unique_ptr<float, Free> data_;
};

}  // namespace motoric::kernels
