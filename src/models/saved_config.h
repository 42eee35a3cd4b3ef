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

  bool exists() const { return root_ != nullptr; }
  /// The value at a path such as "experiment/activation", in which a list's item goes by its
  /// `name`. A list comes with commas. Null counts as absent, unless it has a meaning.
  std::optional<SavedValue> find(std::string_view path,
                                 std::optional<std::string> null_means = {}) const;

 private:
  static SavedConfig from(const std::filesystem::path& file,
                          Json (*read)(const std::filesystem::path&));

  std::string file_;
  std::shared_ptr<const Json> root_;
};

}  // namespace motoric::models
