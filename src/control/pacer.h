#pragma once

#include <array>
#include <cstdint>

#include "motoric/loop.h"

namespace motoric {

/// A loop's deadlines, and what it has learned of how early to wake for them.
class Pacer {
 public:
  /// Work that makes the call after the deadline faster.
  struct Warming {
    void (*run)(void* subject) noexcept = nullptr;
    void* subject = nullptr;
  };

  explicit Pacer(double period);

  /// When the next `wait` will return, in seconds.
  double next() const noexcept;
  double wait(Warming warming) noexcept;
  std::uint64_t missed() const noexcept { return missed_; }

 private:
  using Nanoseconds = std::int64_t;

  void warm_before(Nanoseconds deadline, Warming warming) noexcept;

  Nanoseconds period_;
  Nanoseconds due_ = 0;  ///< 0 until the first call
  std::uint64_t missed_ = 0;

  /// When the last `wait` that could warm returned, and about the least that the caller has then
  /// worked. The policy is part of that, so a slow one is known without a trial.
  Nanoseconds returned_ = 0;
  Nanoseconds least_work_ = 0;
  /// From the time at which it asked to wake until it was warm, for the latest turns.
  std::array<Nanoseconds, 16> leads_{};
  std::size_t turns_ = 0;
  Nanoseconds warming_cost_ = 0;
  /// The processor time that warming may still spend, and when that was last topped up.
  Nanoseconds allowance_ = 0;
  Nanoseconds topped_up_ = 0;
};

struct Loop::Impl : Pacer {
  using Pacer::Pacer;
};

}  // namespace motoric
