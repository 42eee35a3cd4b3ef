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

  /// The top-level keys. None is the name of a policy's setting, since `--set` takes both.
  static const Names& keys();

  const std::string& path() const { return path_; }
  Field root() const { return {root_, path_}; }
  /// The overrides that name no key of a robot file, and so are left for the policy.
  const Overrides& other_overrides() const { return other_overrides_; }

 private:
  std::string path_;
  YamlNode root_;
  Overrides other_overrides_;
};

}  // namespace motoric::robot
