#pragma once

#include "robot/robot.h"

namespace motoric::controller {

/// Names the channels of an observation that stay far from their statistics in training.
///
/// Each has a level, which rises with the time that it is far and falls half as fast while it is
/// not, so that a wave of the wrong size counts although it crosses the mean. A channel is named
/// once its level reaches the rule's time, and until that is back at zero.
class Monitor {
 public:
  explicit Monitor(const robot::Robot& robot);

  void reset() noexcept;
  /// For each of the policy's steps. With no statistics, nothing is far.
  void watch(std::span<const float> observation, std::span<const float> mean,
             std::span<const float> deviation) noexcept;
  /// In the order in which they were named; the farthest first, if that was at once.
  std::span<const char* const> named() const noexcept { return named_; }
  /// Grows whenever those change.
  std::uint64_t changes() const noexcept { return changes_; }

 private:
  struct Channel {
    std::string name;
    double distance = 0;  ///< in deviations, of its farthest element
    double level = 0;
    bool is_named = false;
  };

  robot::Safety::Unfamiliar rule_;
  double period_;
  std::vector<Channel> channels_;
  std::vector<std::size_t> channel_of_;  ///< each element
  std::vector<Channel*> newly_;
  std::vector<const char*> named_;
  std::uint64_t changes_ = 0;
};

}  // namespace motoric::controller
