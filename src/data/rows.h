#pragma once

#include <array>

#include "data/system.h"

namespace motoric::data {

/// The signals that are numbers. It indexes arrays.
enum Signal : std::size_t { proprio, extero, actions, commands, rewards, values, expert_flags };
constexpr std::size_t signal_count = expert_flags + 1;

/// What SimDist calls a signal in each place.
struct SignalNames {
  const char* raw;
  const char* processed;
  const char* scaler;  ///< null if it has none
};

constexpr std::array<SignalNames, signal_count> signal_names{{
    {"proprio_obs", "proprio_obs", "proprio_obs"},
    {"extero_obs", "extero_obs", "extero_obs"},
    {"actions", "acts", "actions"},
    {"commands", "cmds", "commands"},
    {"reward", "rewards", "rewards"},
    {"value", "values", "values"},
    {"expert_policy_flag", "expert_policy_flag", nullptr},
}};

/// Labels are one number a row, and a robot's episodes have none.
constexpr bool is_label(std::size_t signal) { return signal >= rewards; }

inline std::array<std::size_t, signal_count> widths_of(const Columns& columns) {
  return {columns.proprio_size(),
          columns.images.empty() ? columns.extero_size() : 0,
          columns.actions,
          columns.commands,
          1,
          1,
          1};
}

/// Consecutive steps. Row t pairs an observation with the action taken from it, and the reward and
/// value that followed.
struct Rows {
  std::size_t count = 0;
  /// Each [count, its width], or empty.
  std::array<std::vector<float>, signal_count> numbers;
  /// For each camera, a JPEG for each row.
  std::vector<std::vector<std::string>> frames;
};

/// How many rows to hold at once, so that they take a few mebibytes.
inline std::size_t rows_per_block(const Columns& columns) {
  const std::size_t bytes =
      sizeof(float) * (columns.proprio_size() + columns.actions + columns.commands) +
      (columns.images.empty() ? sizeof(float) : 1) * columns.extero_size();
  return 1 + (std::size_t{4} << 20U) / bytes;
}

/// What we add to an episode file, as attributes. SimDist passes over them.
namespace attribute {
constexpr std::int64_t current_version = 1;
constexpr const char* version = "motoric_version";  ///< of the file
constexpr const char* system = "system";            ///< of the file: the text of a system.yaml
/// Of an episode: 1 if windows should reach its first and last rows.
constexpr const char* pad = "pad";
/// Of an episode: 1 if its last row is the state after a fall.
constexpr const char* fell = "fell";
/// Of an episode: what the robot was asked to do.
constexpr const char* prompt = "prompt";
}  // namespace attribute

}  // namespace motoric::data
