#pragma once

#include <filesystem>
#include <memory>

#include "core/json.h"
#include "core/settings.h"

namespace motoric::models {

/// The configuration that a training run saved with its weights, if it did.
class SavedConfig {
 public:
  /// A file that is absent has no values. One that is there but cannot be read is an error, since
  /// defaults in its place could give wrong actions.
  static SavedConfig from_json(const std::filesystem::path& file);

  static SavedConfig from_yaml(const std::filesystem::path& file);
  /// Takes a map, which `source` names in errors.
  static SavedConfig from_values(Json values, std::string source);
  /// YAML as JSON, with each scalar as text.
  static Json parse(std::string_view yaml, std::string_view source);

  bool exists() const { return root_ != nullptr; }
  /// The value at a path such as "experiment/activation", in which a list's item goes by its
  /// `name`. A list comes with commas. Null counts as absent, unless it has a meaning.
  std::optional<SavedValue> find(std::string_view path,
                                 std::optional<std::string> null_means = {}) const;
  /// The setting of this name under `settings`, which motoric's trainers write, or else what is at
  /// the original's path.
  std::optional<SavedValue> setting(const std::string& name, std::string_view path = {},
                                    std::optional<std::string> null_means = {}) const;
  /// An empty map if it does not exist.
  Json values() const;

 private:
  static SavedConfig from(const std::filesystem::path& file,
                          Json (*read)(const std::filesystem::path&));

  std::string file_;
  std::shared_ptr<const Json> root_;
};

}  // namespace motoric::models
