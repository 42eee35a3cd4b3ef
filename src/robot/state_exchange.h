#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/random.h"

namespace motoric::robot {

/// Copies an object's changing parts to or from a row of bytes, or only measures them. The object
/// lists those parts once, in its `exchange_state`, so that saving and loading cannot disagree.
///
/// Parts lie end to end, and each number takes 8 little-endian bytes: a float64, or a uint64 for a
/// count or a flag. A generator is its seed and its count of draws. Checkpoints hold such rows, so
/// the order of the parts is a stored format.
class StateExchange {
 public:
  static StateExchange measuring() { return {nullptr, nullptr}; }
  static StateExchange saving(std::span<std::byte> row) { return {row.data(), nullptr}; }
  static StateExchange loading(std::span<const std::byte> row) { return {nullptr, row.data()}; }

  bool is_loading() const { return from_ != nullptr; }
  /// Of the parts so far, in bytes.
  std::size_t size() const { return size_; }

  template <class... Parts>
  void operator()(Parts&&... parts) noexcept {
    (exchange(parts), ...);
  }

 private:
  StateExchange(std::byte* to, const std::byte* from) : to_(to), from_(from) {}

  void copy(std::span<std::byte> part) noexcept {
    if (to_ != nullptr) std::ranges::copy(part, to_ + size_);
    if (from_ != nullptr) std::copy_n(from_ + size_, part.size(), part.begin());
    size_ += part.size();
  }

  void exchange(std::span<double> values) noexcept { copy(std::as_writable_bytes(values)); }
  void exchange(double& value) noexcept { exchange(std::span(&value, 1)); }

  template <std::unsigned_integral Count>
  void exchange(Count& count) noexcept {
    std::uint64_t word = count;
    copy(std::as_writable_bytes(std::span(&word, 1)));
    count = static_cast<Count>(word);
  }

  void exchange(Random& random) noexcept {
    std::uint64_t seed = random.seed();
    std::uint64_t draws = random.draws();
    (*this)(seed, draws);
    if (is_loading()) random = Random(seed, draws);
  }

  template <class Part>
    requires requires(Part& part, StateExchange& state) { part.exchange_state(state); }
  void exchange(Part& part) noexcept {
    part.exchange_state(*this);
  }

  std::byte* to_;
  const std::byte* from_;
  std::size_t size_ = 0;
};

}  // namespace motoric::robot
