#pragma once

// π0.5's side of each of the scheduler's modes.

#include "motoric/chunk_source.h"
#include "openpi/pipeline.h"

namespace motoric::openpi {

/// What a robot last showed a pipeline.
struct Look {
  std::uint64_t number = 0;  ///< among the pipeline's, which keeps only the latest
  std::uint64_t episode = 0;
  std::uint64_t step = 0;
  std::optional<std::string> prompt;
  std::vector<int> tokens;
  bool prompt_fits = true;
  std::optional<float> confidence;  ///< κ₀, if later chunks may use this look
};

/// The most actions that can be committed; 0 without a module.
std::size_t max_delay_of(const Pipeline& pipeline);
/// Throws, saying why, if the pipeline cannot follow it.
void check_schedule(const Pipeline& pipeline, Scheduling schedule);

/// Of `request`, the inputs and the prompt are not read.
ChunkReply next_chunk(Pipeline& pipeline, Scheduling schedule, const Observation& observation,
                      const ChunkRequest& request, Look& look, Random& random);

}  // namespace motoric::openpi
