#pragma once

#include <array>
#include <optional>

#include "core/settings.h"
#include "models/model.h"
#include "openpi/statistics.h"
#include "openpi/tokenizer.h"

namespace motoric::openpi {

/// Which keys an observation has. The last has the model's own, for any other robot.
enum class Robot { libero, droid, generic };

/// What a policy needs besides its weights: files that lie around it, and what openpi's
/// configuration says.
struct Surroundings {
  Robot robot;
  Statistics statistics;
  std::size_t action_size;    ///< the robot's
  std::size_t delta_actions;  ///< the first columns, to which the state is added
  bool has_discrete_state;
  std::optional<Tokenizer> tokenizer;
  std::optional<std::string> default_prompt;
  /// [calls, horizon, actions]: what the sampler's calls for each observation start from, if it is
  /// not to be drawn.
  Array noise;
};

/// The settings that `read_surroundings` takes, and the model does not.
constexpr std::array<std::string_view, 8> surrounding_settings{
    "action_size", "asset_id",   "default_prompt", "delta_actions",
    "noise",       "norm_stats", "robot",          "tokenizer"};

Surroundings read_surroundings(const Checkpoint& checkpoint, const models::Model& model,
                               Settings& settings, const Notes& notes);

}  // namespace motoric::openpi
