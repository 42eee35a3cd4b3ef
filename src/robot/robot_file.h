#pragma once

#include <filesystem>
#include <string>

#include "core/settings.h"
#include "robot/field.h"

namespace motoric::robot {

/// A robot file with the user's overrides applied. Its version and top-level keys are checked here;
/// `read_robot` and the simulation each read their own keys from `root`.
class RobotFile {
 public:
  RobotFile(const std::filesystem::path& path, const Overrides& overrides);
  RobotFile(const RobotFile&) = delete;
  RobotFile& operator=(const RobotFile&) = delete;

  /// The top-level keys.
  static const Names& keys();

  const std::string& path() const { return path_; }
  const YamlNode& tree() const { return root_; }
  Field root() const { return {root_, path_}; }
  /// The overrides that are left for the policy: those written `policy.KEY`, here without that
  /// prefix, and those that name no key of a robot file.
  const Overrides& policy_settings() const { return policy_settings_; }

 private:
  std::string path_;
  YamlNode root_;
  Overrides policy_settings_;
};

/// Adds an override that no task takes to a policy's `settings`, without any `policy.` before it.
void add_policy_setting(Overrides& settings, const std::string& name, const std::string& value);

}  // namespace motoric::robot
