#pragma once

#include "robot/robot_file.h"
#include "train/learner.h"

namespace motoric::train::pi05 {

/// Episodes of a robot file's scripted expert, which now and then lapses. A lapse is not imitated,
/// but it shows how to recover, and makes the module heed what was really executed.
class Collection {
 public:
  /// Reads the recipe's `collect`.
  Collection(const Context& context, const std::filesystem::path& robot_file);

  /// Gives the file in the run's folder, which it writes unless it is resuming with that there.
  std::filesystem::path run() const;

  struct Range {
    std::uint64_t least;
    std::uint64_t most;
  };
  struct Lapses {
    Range burst;
    Range pause;
    double max_noise;
  };

 private:
  const Context& context_;
  robot::RobotFile file_;
  std::uint64_t episodes_;
  std::optional<std::uint64_t> steps_;
  Lapses lapses_;
};

}  // namespace motoric::train::pi05
