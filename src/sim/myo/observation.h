#pragma once

#include "robot/state_exchange.h"
#include "sim/myo/tracking.h"

namespace motoric::sim::myo {

/// What the policy sees: the body's own senses, then the goal, with as much history as is asked.
class Observation {
 public:
  Observation(const ObservationConfig& config, const Body& body);

  std::span<const float> values() const { return values_; }
  /// A line for each block, with its size and the keys that set it.
  std::string describe() const;

  /// Fills the history with zeros.
  void forget();
  void update(const Tracking& now);
  void exchange_state(robot::StateExchange& state) noexcept { state(past_); }

 private:
  struct Block {
    std::string name;
    std::size_t size;
    std::string_view keys;
  };

  void add_senses(const Tracking& now);
  void add_goal(const Tracking& now);
  void add_concise_lookahead(const Tracking& now);
  void add_full_lookahead(const Tracking& now);
  std::size_t frame_ahead(const Tracking& now, std::size_t j) const;
  void add_positions(const Clip& clip, std::size_t frame);
  void add_features(const Sites& sites, bool corrects_w,
                    std::initializer_list<Vector Features::*> parts);
  template <class Range>
  void add(const Range& values);

  ObservationConfig config_;
  std::array<int, 4> touch_addresses_;
  std::vector<Block> blocks_;
  std::size_t stacked_size_ = 0;  ///< of the part of `present_` that has a history
  std::vector<double> present_;
  std::vector<double> past_;  ///< [history − 1, stacked_size_], the oldest first
  std::vector<float> values_;
};

}  // namespace motoric::sim::myo
