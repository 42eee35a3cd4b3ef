#pragma once

#include <array>
#include <optional>

#include "core/settings.h"
#include "models/model.h"
#include "models/saved_config.h"
#include "openpi/robots.h"
#include "openpi/statistics.h"
#include "openpi/tokenizer.h"

namespace motoric::openpi {

/// The step for which the first row of a corrected chunk is meant.
enum class ChunkOrigin { observation, arrival };
inline const std::vector<std::string> chunk_origin_names{"observation", "arrival"};

/// How a correction module was trained, and how far it is trusted.
struct Foresight {
  ChunkOrigin origin = ChunkOrigin::observation;
  std::size_t max_delay = 10;    ///< in control steps
  double confidence_drop = 0.2;  ///< at which the confidence scheduler looks afresh
};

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
  std::filesystem::path statistics_file;
  Foresight foresight;
  std::size_t cameras = 0;  ///< that it was trained with, if that is known
  bool guides = false;      ///< whether to load what real-time chunking needs

  std::vector<double> normalise_state(std::span<const double> state) const;
  /// From rows of the robot's size to the model's, given the state that was observed.
  std::vector<float> normalise_actions(std::span<const double> actions,
                                       std::span<const double> state,
                                       std::size_t padded_size) const;
};

/// The settings that `read_surroundings` takes, and the model does not.
constexpr std::array<std::string_view, 13> surrounding_settings{
    "action_size",   "asset_id",    "cameras",     "chunk_origin", "default_prompt",
    "delta_actions", "kappa_delta", "max_delta_t", "noise",        "norm_stats",
    "robot",         "rtc",         "tokenizer"};

/// The value that one of a model's settings took; null if it has none such.
const Choice* find_choice(const models::Model& model, std::string_view name);

/// Nothing if the setting `tokenizer` is none.
std::optional<Tokenizer> find_tokenizer(const Checkpoint& checkpoint, Settings& settings,
                                        const Notes& notes);
/// `record` is the module's.
Foresight read_foresight(Settings& settings, const models::SavedConfig& record,
                         const std::string& usual_origin);

Surroundings read_surroundings(const Checkpoint& checkpoint, const models::Model& model,
                               Settings& settings, const Notes& notes);

}  // namespace motoric::openpi
