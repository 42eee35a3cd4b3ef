#include "openpi/rounds.h"

#include <algorithm>

namespace motoric::openpi {

std::size_t Schedule::count_rounds(std::size_t horizon) const {
  const auto fitting = [&](std::size_t reserved) {
    return horizon > reserved ? (horizon - reserved - 1) / stride + 1 : 1;
  };
  const std::size_t wanted = test == Test::none ? rounds : fitting(2 * overlap);
  if (overlap + (wanted - 1) * stride > horizon) {
    fail("{} rounds of {} rows after an overlap of {} do not fit a chunk of {}", wanted, stride,
         overlap, horizon);
  }
  return std::min(wanted, fitting(overlap));
}

Rounds run_rounds(Pipeline& pipeline, const Schedule& schedule, const Chunk& chunk,
                  Commitment commitment, Random& random) {
  Rounds done{chunk};
  const auto offset = [&](std::size_t row) {
    return static_cast<std::ptrdiff_t>(std::min(row, pipeline.horizon()) * pipeline.padded_size());
  };
  const auto rewrite_from = [&](std::size_t row, const Chunk& source) {
    std::copy(source.begin() + offset(row), source.end(), done.chunk.begin() + offset(row));
  };

  for (std::size_t round = 0; round < schedule.count_rounds(pipeline.horizon()); ++round) {
    const std::size_t committed = schedule.overlap + round * schedule.stride;
    commitment.actions.assign(done.chunk.begin(), done.chunk.begin() + offset(committed));
    if (pipeline.surroundings().foresight.origin == ChunkOrigin::arrival)
      commitment.delay = static_cast<double>(std::min(committed, pipeline.horizon()));
    done.confidences.push_back(pipeline.correct(commitment));

    const double gain = double{done.confidences.back()} - done.confidences.front();
    if (round > 0 && schedule.test == Schedule::Test::replan_if_unsure &&
        gain < -schedule.threshold) {
      done.rows_to_execute = committed;
      break;
    }
    if (round > 0 && schedule.test == Schedule::Test::stop_if_surer && gain > schedule.threshold) {
      done.rows_to_execute = committed - schedule.stride;
      rewrite_from(committed - schedule.stride + schedule.overlap, chunk);
      break;
    }
    rewrite_from(committed, pipeline.sample_from_look(commitment.actions, random));
  }
  return done;
}

}  // namespace motoric::openpi
