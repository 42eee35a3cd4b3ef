#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "robot/state_exchange.h"

namespace motoric::robot {

/// The last few values of a vector, in a ring.
class Trail {
 public:
  Trail(std::size_t width, std::size_t length)
      : width_(width), length_(length), values_(width * length) {}

  std::size_t length() const { return length_; }

  void clear() noexcept {
    std::ranges::fill(values_, 0.0);
    newest_ = 0;
  }

  void push(std::span<const double> value, std::size_t times = 1) noexcept {
    for (std::size_t i = 0; i < times; ++i) {
      newest_ = (newest_ + length_ - 1) % length_;
      std::ranges::copy(value, values_.data() + newest_ * width_);
    }
  }

  /// 0 gives the newest.
  std::span<const double> ago(std::size_t steps) const noexcept {
    return {values_.data() + (newest_ + steps) % length_ * width_, width_};
  }

  void exchange_state(StateExchange& state) noexcept { state(values_, newest_); }

 private:
  std::size_t width_;
  std::size_t length_;
  std::vector<double> values_;
  std::size_t newest_ = 0;
};

}  // namespace motoric::robot
