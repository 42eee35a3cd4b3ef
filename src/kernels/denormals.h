#pragma once

#include <cstdint>

namespace motoric::kernels {

/// While it lives, this thread takes subnormal floats as zero, as JAX does on a CPU. Otherwise some
/// processors spend a hundred cycles on each, and a decaying state could make a step miss its
/// deadline.
class FlushDenormals {
 public:
  FlushDenormals() noexcept : saved_(get()) { set(saved_ | flush); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t flush = 0x8040;  // MXCSR's FTZ and DAZ
  static std::uint64_t get() { return __builtin_ia32_stmxcsr(); }
  static void set(std::uint64_t word) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(word)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush = 1U << 24U;  // FPCR's FZ
  static std::uint64_t get() {
    std::uint64_t word = 0;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    return word;
  }
  static void set(std::uint64_t word) { asm volatile("msr fpcr, %0" : : "r"(word)); }
#else
  static constexpr std::uint64_t flush = 0;
  static std::uint64_t get() { return 0; }
  static void set(std::uint64_t) {}
#endif

  std::uint64_t saved_;
};

}  // namespace motoric::kernels
