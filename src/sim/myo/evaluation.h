#pragma once

#include "sim/myo/tracking.h"
#include "sim/simulate.h"

namespace motoric::sim::myo {

/// Sums over episodes, from which the original's metrics follow.
struct Tally {
  std::size_t episodes = 0;
  std::size_t steps = 0;
  std::size_t falls = 0;
  std::size_t divergences = 0;  ///< each is a fall too, and its last step is not counted
  std::size_t early_ends = 0;   ///< before the clip's last frame, for whatever reason
  std::size_t frames_reached = 0;
  std::size_t frames = 0;
  double reward = 0;
  TrackingErrors errors;  ///< summed over steps

  Tally& operator+=(const Tally& other);
};

struct Evaluation {
  struct OfClip {
    std::string name;
    Tally tally;
  };

  std::vector<OfClip> clips;
  std::vector<double> returns;  ///< of each episode, clip by clip
  double control_period = 0;
  std::string body_version;
  bool has_other_knee_signs = false;

  Tally overall() const;
};

/// Runs the request's number of episodes on each clip, from its first frame, in the environment
/// that the checkpoint's configuration describes. Writes the record and the film that were asked
/// for.
Evaluation evaluate(const Request& request);

}  // namespace motoric::sim::myo
