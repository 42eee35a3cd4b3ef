// Jetson-PI's future correction module (github.com/PKU-SEC-Lab/Jetson-PI, arXiv 2607.12659). From a
// policy's view of the scene and the actions already committed, it predicts tokens that sum up the
// scene some steps later, and how sure it is of them.

#include "models/foresight/foresight.h"

#include "models/foresight/correction.h"

namespace motoric::models::foresight {

std::filesystem::path module_in_release(const std::filesystem::path& release) {
  std::error_code absent;
  const std::filesystem::path folder = release / "future_correction_module";
  return is_directory(folder, absent) ? folder : std::filesystem::path();
}

const Family foresight{
    "foresight",
    "Jetson-PI's future correction module for π0.5",
    "Checked against the original code. The released weights were not at hand.",
    [](const nn::Scope& root) { return (root / "params").has("future_head"); },
    [](const Source& source, Model& model) {
      Correction(source.root / "params", source.settings, model).add_entries();
    },
    module_in_release,
};

const Unsupported gru_encoder{
    "a future correction module with a GRU encoder (action_encoder/gru0)",
    [](const nn::Scope& root) { return find_variant(root / "params") == gru_encoder.what; },
};

const Unsupported segment_mean_reducer{
    "a future correction module with a segment-mean reducer (it has no token_reducer)",
    [](const nn::Scope& root) {
      return find_variant(root / "params") == segment_mean_reducer.what;
    },
};

}  // namespace motoric::models::foresight
