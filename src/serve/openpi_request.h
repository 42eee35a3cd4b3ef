#pragma once

// What openpi's and Jetson-PI's clients send.

#include "motoric/chunk_source.h"
#include "openpi/rounds.h"
#include "wire/fields.h"

namespace motoric::serve {

using wire::Fields;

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

/// What the key `motoric/schedule` asks for: a ChunkRequest's rows, in memory of their own.
struct ScheduledRequest {
  Scheduling schedule;
  std::uint64_t episode;
  std::uint64_t step;
  std::vector<float> committed;
  std::vector<float> executed;
  std::vector<float> target;
  std::vector<float> target_weights;

  ChunkRequest view() const {
    return {{}, {}, episode, step, committed, executed, target, target_weights};
  }
};

/// Nothing if there is no such key.
std::optional<ScheduledRequest> read_scheduled(const Fields& request, const ChunkShape& shape);

}  // namespace motoric::serve
