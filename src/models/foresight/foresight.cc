// Jetson-PI's future correction module (github.com/PKU-SEC-Lab/Jetson-PI, arXiv 2607.12659). From a
// policy's view of the scene and the actions already committed, it predicts tokens that sum up the
// scene some steps later, and how sure it is of them.

#include "models/foresight/foresight.h"

#include "checkpoint/orbax/folder.h"
#include "core/file.h"
#include "models/foresight/correction.h"

namespace motoric::models::foresight {

SavedConfig find_record(const Checkpoint& checkpoint) {
  const std::filesystem::path& tree = checkpoint.location();
  const std::filesystem::path above =
      orbax::is_folder(tree) ? orbax::folder_above(tree) : tree.parent_path();
  const std::filesystem::path file = (is_there(tree / record_name) ? tree : above) / record_name;
  SavedConfig record = SavedConfig::from_yaml(file);
  if (const std::optional<SavedValue> version = record.find("version");
      version && version->text != std::to_string(record_version)) {
    refuse_version(file.string(), version->text, record_version);
  }
  return record;
}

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
      Correction(source.root / "params", source.settings, find_record(source.checkpoint), model)
          .add_entries();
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
