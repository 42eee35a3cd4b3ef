#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

/// The file _CHECKPOINT_METADATA. Users' values stay JSON text, so that a NaN among the metrics, or
/// an integer too large for a double, is carried as it is.
namespace motoric::orbax {

constexpr std::string_view tree_handler =
    "orbax.checkpoint._src.handlers.standard_checkpoint_handler.StandardCheckpointHandler";
constexpr std::string_view json_handler =
    "orbax.checkpoint._src.handlers.json_checkpoint_handler.JsonCheckpointHandler";

/// Other handlers keep their arrays, if they have any, in ways of their own.
bool is_tree_handler(std::string_view handler);

struct StepMetadata {
  /// Each item's Python class; that of a lone tree is under "".
  std::map<std::string, std::string> handlers;
  std::string metrics = "{}";
  std::string custom_metadata = "{}";
};

/// The defaults if the folder has no such file.
StepMetadata read_step_metadata(const std::filesystem::path& folder);
std::string encode_step_metadata(const StepMetadata& metadata);

/// The `custom_metadata` of a tree directory's _METADATA, as JSON.
std::string read_custom_metadata(const std::filesystem::path& folder);

}  // namespace motoric::orbax
