#pragma once

#include <filesystem>

#include "core/json.h"
#include "robot/field.h"

namespace motoric::robot {

/// Values by their dotted paths: what the user gave, over a checkpoint's saved configuration.
///
/// The original systems' groups that only organise a file, such as `experiment` and `ppo_config`,
/// are looked through.
class LayeredKeys {
 public:
  /// `file` names the source of the given keys in errors.
  explicit LayeredKeys(std::string file) : file_(std::move(file)) {}

  void give(const YamlNode& root);
  /// Applies `--set name=value`, where null stands for the default.
  void set(const std::string& name, const std::string& value);
  /// Takes a saved configuration in JSON, and returns it whole.
  Json fall_back_on(const std::filesystem::path& config);

  const std::string& file() const { return file_; }
  const std::vector<YamlNode>& given() const { return given_.children; }
  const std::vector<YamlNode>& saved() const { return saved_.children; }

  /// By the user, and not as null.
  bool is_given(const std::string& key) const;
  std::optional<Field> find(const std::string& key) const;
  /// A path from the folder of the file that gives it, or from the current one if `--set` does.
  /// Empty if there is none.
  std::filesystem::path path(const std::string& key) const;
  /// Throws, and says where the key's value came from.
  [[noreturn]] void refuse(const std::string& key, std::string_view problem) const;

 private:
  std::string file_;
  std::string saved_file_;
  YamlNode given_{YamlNode::Kind::map};
  YamlNode saved_{YamlNode::Kind::map};
};

bool is_at_or_below(const std::string& key, const std::string& parent);

}  // namespace motoric::robot
