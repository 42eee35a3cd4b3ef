#pragma once

#include <cstdint>
#include <span>

namespace motoric {

/// A seeded sequence of draws (SplitMix64). Its whole state is the seed and a count, and unlike
/// <random>'s distributions it is the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t draws = 0) noexcept;

  std::uint64_t bits() noexcept;
  /// In [low, high).
  double uniform(double low = 0, double high = 1) noexcept;
  void fill_normal(std::span<float> values) noexcept;
  /// A part of what `fill_normal` would give for `total` values, from the one at `first` on. It
  /// moves on as if it had drawn them all.
  void fill_normal(std::span<float> values, std::size_t first, std::size_t total) noexcept;

  std::uint64_t seed() const noexcept { return seed_; }
  std::uint64_t draws() const noexcept { return draws_; }

 private:
  std::uint64_t seed_;
  std::uint64_t origin_;  ///< the seed, scrambled so that nearby seeds give unrelated sequences
  std::uint64_t draws_;
};

}  // namespace motoric
