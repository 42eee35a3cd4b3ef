#pragma once

// What openpi's and Jetson-PI's clients send.

#include "openpi/rounds.h"
#include "serve/request.h"

namespace motoric::serve {

openpi::Observation read_observation(const Fields& request, openpi::Robot robot);

/// The keys that a request for that robot may have.
std::vector<std::string> known_keys(openpi::Robot robot);

/// What the key `openpi/async` asks for.
struct CorrectionRequest {
  openpi::Commitment commitment;  ///< with no actions yet
  /// In the robot's units: the committed ones, or for several rounds the whole chunk.
  std::vector<double> actions;
  std::optional<openpi::Schedule> schedule;
};

/// Nothing for a plain request.
std::optional<CorrectionRequest> read_correction(const Fields& request, std::size_t horizon,
                                                 std::size_t action_size);

}  // namespace motoric::serve
