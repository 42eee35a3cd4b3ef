#include "models/saved_config.h"

#include <nlohmann/json.hpp>

#include "core/file.h"
#include "core/text.h"
#include "core/yaml.h"

namespace motoric::models {

namespace {

namespace fs = std::filesystem;

Json to_json(const YamlNode& node) {
  using enum YamlNode::Kind;
  if (node.kind == null) return nullptr;
  if (node.kind == scalar) return node.text;
  Json result = node.kind == list ? Json::array() : Json::object();
  for (const YamlNode& child : node.children) {
    (node.kind == list ? result.emplace_back() : result[child.key]) = to_json(child);
  }
  return result;
}

Json read_yaml_file(const fs::path& file) {
  constexpr std::size_t max_bytes = 4 << 20;
  return SavedConfig::parse(read_text_file(file, max_bytes), file.string());
}

const Json* find_child(const Json& parent, std::string_view key) {
  if (parent.is_object()) return parent.contains(key) ? &parent[key] : nullptr;
  for (const Json& item : parent) {
    if (item.is_object() && item.value("name", Json()) == key) return &item;
  }
  return nullptr;
}

std::string to_text(const Json& value) {
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(to_text(item));
  return join(items, ",");
}

}  // namespace

SavedConfig SavedConfig::from_json(const fs::path& file) { return from(file, read_json_file); }
SavedConfig SavedConfig::from_yaml(const fs::path& file) { return from(file, read_yaml_file); }

SavedConfig SavedConfig::from(const fs::path& file, Json (*read)(const fs::path&)) {
  SavedConfig config;
  config.file_ = file.string();
  std::error_code ignored;
  if (fs::symlink_status(file, ignored).type() == fs::file_type::not_found) return config;
  config.root_ = std::make_shared<const Json>(read(file));
  if (!config.root_->is_object()) {
    fail("{}: should hold keys with values; copy it again from the training run", config.file_);
  }
  return config;
}

std::optional<SavedValue> SavedConfig::find(std::string_view path,
                                            std::optional<std::string> null_means) const {
  const Json* value = root_.get();
  for (const std::string_view key : split(path, '/')) {
    if (value != nullptr) value = find_child(*value, key);
  }
  if (value == nullptr || (value->is_null() && !null_means)) return std::nullopt;
  return SavedValue{value->is_null() ? *null_means : to_text(*value), file_};
}

std::optional<SavedValue> SavedConfig::setting(const std::string& name, std::string_view path,
                                               std::optional<std::string> null_means) const {
  const std::optional<SavedValue> ours = find("settings/" + name);
  return ours || path.empty() ? ours : find(path, std::move(null_means));
}

Json SavedConfig::values() const { return exists() ? *root_ : Json::object(); }

SavedConfig SavedConfig::from_values(Json values, std::string source) {
  SavedConfig config;
  config.file_ = std::move(source);
  config.root_ = std::make_shared<const Json>(std::move(values));
  return config;
}

Json SavedConfig::parse(std::string_view yaml, std::string_view source) {
  return to_json(parse_yaml(yaml, source));
}

}  // namespace motoric::models
