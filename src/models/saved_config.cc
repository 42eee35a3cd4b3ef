#include "models/saved_config.h"

#include <nlohmann/json.hpp>

#include "core/text.h"

namespace motoric::models {

namespace fs = std::filesystem;

SavedConfig SavedConfig::from_json(const fs::path& file) {
  SavedConfig config;
  config.file_ = file.string();
  std::error_code ignored;
  if (fs::symlink_status(file, ignored).type() == fs::file_type::not_found) return config;
  config.root_ = std::make_shared<const Json>(read_json_file(file));
  if (!config.root_->is_object()) {
    fail("{}: should hold a JSON object; copy it again from the training run", config.file_);
  }
  return config;
}

std::optional<SavedValue> SavedConfig::find(std::string_view path) const {
  if (!exists()) return std::nullopt;
  const Json* value = root_.get();
  for (const std::string_view key : split(path, '/')) {
    const auto child = value->find(key);
    if (child == value->end() || child->is_null()) return std::nullopt;
    value = &*child;
  }
  return SavedValue{value->is_string() ? value->get<std::string>() : value->dump(), file_};
}

fs::path folder_above(const fs::path& item) {
  const fs::path name = item.has_filename() ? item : item.parent_path();
  if (name.filename() == "." || name.filename() == "..") return name / "..";
  // A link in a step's folder keeps that folder's other items. A link from elsewhere does not.
  std::error_code ignored;
  const bool leads_elsewhere = fs::is_symlink(name, ignored) &&
                               !fs::exists(name.parent_path() / "_CHECKPOINT_METADATA", ignored);
  return leads_elsewhere ? name / ".." : name.parent_path();
}

}  // namespace motoric::models
