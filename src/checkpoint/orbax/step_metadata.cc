#include "checkpoint/orbax/step_metadata.h"

#include <nlohmann/json.hpp>

#include <chrono>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/orbax/folder.h"
#include "core/file.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;

/// The text of a member of `object`, which is valid JSON.
std::string member_text(std::string_view object, std::string_view key, std::string_view fallback) {
  const std::string wanted = fmt::format("\"{}\"", key);
  int depth = 0;
  std::size_t start = 0;  // of the member's key, or of its value
  bool is_wanted = false;
  for (std::size_t at = 0; at < object.size(); ++at) {
    const char c = object[at];
    if (c == '"') {
      for (++at; at < object.size() && object[at] != '"';) at += object[at] == '\\' ? 2 : 1;
    } else if (depth == 1 && (c == ':' || c == ',' || c == '}')) {
      const std::string_view text = trim(object.substr(start, at - start));
      if (is_wanted) return std::string(text);
      is_wanted = c == ':' && text == wanted;
      start = at + 1;
    } else if (c == '{' || c == '[') {
      if (++depth == 1) start = at + 1;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  return std::string(fallback);
}

}  // namespace

bool is_tree_handler(std::string_view handler) {
  return handler.ends_with("StandardCheckpointHandler") ||
         handler.ends_with("PyTreeCheckpointHandler") || handler.ends_with("PyTreeHandler");
}

StepMetadata read_step_metadata(const fs::path& folder) {
  const fs::path file = folder / step_metadata_name;
  StepMetadata metadata;
  if (!entry_exists(file)) return metadata;
  require_file(file);
  const std::string text = read_text_file(file, limits::metadata_bytes);
  scan_json(text, file.string(), [&](std::span<const std::string> path, const Json& value) {
    if (path.empty() || path[0] != "item_handlers" || !value.is_string()) return;
    value.get_to(metadata.handlers[path.size() > 1 ? path[1] : ""]);
  });
  metadata.metrics = member_text(text, "metrics", metadata.metrics);
  metadata.custom_metadata = member_text(text, "custom_metadata", metadata.custom_metadata);
  return metadata;
}

std::string encode_step_metadata(const StepMetadata& metadata) {
  const auto lone = metadata.handlers.find("");
  const Json handlers =
      lone == metadata.handlers.end() ? Json(metadata.handlers) : Json(lone->second);
  return fmt::format(
      R"({{"item_handlers": {0}, "metrics": {1}, "performance_metrics": {{}}, )"
      R"("init_timestamp_nsecs": {2}, "commit_timestamp_nsecs": {2}, "custom_metadata": {3}}})",
      handlers.dump(-1, ' ', true), metadata.metrics,
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1),
      metadata.custom_metadata);
}

std::string read_custom_metadata(const fs::path& folder) {
  const fs::path file = folder / tree_metadata_name;
  if (!entry_exists(file)) return "null";
  return member_text(read_text_file(file, limits::metadata_bytes), "custom_metadata", "null");
}

}  // namespace motoric::orbax
