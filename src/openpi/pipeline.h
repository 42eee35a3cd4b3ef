#pragma once

#include "control/compiled_policy.h"
#include "core/random.h"
#include "models/pi05/prefix.h"
#include "motoric/runner.h"
#include "openpi/surroundings.h"

namespace motoric::openpi {

/// What a robot sees, in its own units.
struct Observation {
  /// uint8 [rows, columns, 3], of any size; empty where there is no camera.
  std::array<Array, models::pi05::view_count> images;
  std::array<bool, models::pi05::view_count> image_mask{};
  std::vector<double> state;
  std::optional<std::string> prompt;
  std::vector<int> tokens;  ///< if there are any, they stand for the prompt
};

/// Rows of actions in the model's space: normalised, and padded with zeros.
using Chunk = std::vector<float>;

/// What the policy takes for the state when it is corrected. Only π0 reads it.
enum class StateSource { observed, last_action, rolled_forward };

/// What a robot has committed to, and the correction module is told.
struct Commitment {
  Chunk actions;
  double delay;               ///< in control steps
  std::vector<double> state;  ///< in the robot's units; empty for the observed one
  StateSource source = StateSource::observed;
};

/// Passes over the `surrounding_settings`.
OpenModel open_without_surroundings(const Checkpoint& checkpoint, PolicyOptions options);

/// π0.5 or π0 from an observation to actions, in steps, so that one look serves many chunks. Errors
/// in a step name no file.
class Pipeline {
 public:
  Pipeline(const Checkpoint& checkpoint, const PolicyOptions& options, std::size_t threads);

  const Surroundings& surroundings() const { return surroundings_; }
  /// As OpenModel's, with the statistics.
  const std::vector<std::filesystem::path>& sources() const { return sources_; }
  std::size_t horizon() const { return horizon_; }
  std::size_t padded_size() const { return padded_size_; }
  bool can_correct() const { return correct_.has_value(); }
  bool can_guide() const { return guide_.has_value(); }
  /// How many there have been, which names the latest.
  std::uint64_t looks() const { return looks_; }

  /// Runs the prefix, which is nearly all of the work. Gives whether the whole prompt fitted.
  bool look(const Observation& observation, bool will_correct);
  /// Corrects the chunks that are sampled after it, and gives its confidence.
  float correct(const Commitment& commitment);
  /// Back to how it was after `look`.
  void forget_correction();
  /// A corrected chunk begins where the module's `origin` says.
  Chunk sample(Random& random);
  /// Drawn towards the rows of `target`, each by its weight.
  Chunk sample_towards(const Chunk& target, std::span<const float> weights, Random& random);
  /// A corrected chunk whose first row is for the step of the look, whatever the origin.
  Chunk sample_from_look(const Chunk& committed, Random& random);

  /// From rows of the robot's size, and back, for the state that was last seen.
  Chunk normalise(std::span<const double> actions) const;
  std::vector<double> restore(std::span<const float> chunk) const;

 private:
  struct Loaded;
  Pipeline(Loaded loaded, std::size_t threads);

  std::vector<double> normalise_state(std::span<const double> state) const;
  bool give_prompt(const Observation& observation);
  void give_images(const Observation& observation);
  Chunk sample_with(Runner& expert, Random& random);

  Surroundings surroundings_;
  std::vector<std::filesystem::path> sources_;
  std::size_t side_;
  std::size_t horizon_;
  std::size_t padded_size_;
  Runner encode_;
  Runner denoise_;
  std::optional<Runner> correct_;
  std::optional<Runner> guide_;
  std::uint64_t looks_ = 0;
  std::vector<double> state_;  ///< as it was observed
  std::size_t samples_ = 0;    ///< since the look
};

}  // namespace motoric::openpi
