#pragma once

// Jetson-PI's schedule, in which one observation serves several rounds of module and expert.

#include "openpi/pipeline.h"

namespace motoric::openpi {

struct Schedule {
  enum class Test {
    none,
    stop_if_surer,    ///< than in the first round, by the threshold
    replan_if_unsure  ///< likewise
  };

  std::size_t rounds;   ///< ignored if there is a test
  std::size_t overlap;  ///< O, the rows that the robot executes meanwhile
  std::size_t stride;   ///< δ, the rows that each round adds
  Test test;
  double threshold;

  /// How many rounds a chunk has room for. Throws if that is fewer than were asked for.
  std::size_t count_rounds(std::size_t horizon) const;
};

struct Rounds {
  Chunk chunk;
  std::vector<float> confidences;
  /// If the test stopped them: the rows to execute before the next look.
  std::optional<std::size_t> rows_to_execute;
};

/// Rewrites `chunk` round by round, each from the rows before it. Of `commitment`, only the actions
/// change, and the delay too for a module whose chunks begin on arrival.
Rounds run_rounds(Pipeline& pipeline, const Schedule& schedule, const Chunk& chunk,
                  Commitment commitment, Random& random);

}  // namespace motoric::openpi
