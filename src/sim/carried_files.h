#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "controller/carried.h"

namespace motoric::sim {

/// The name and the bytes of each file that a checkpoint carries in its step folder.
using CarriedFiles = std::vector<std::pair<std::string, std::string>>;

/// "robot.yaml", and "scene.xml" if the scene needs no other file. The former names the latter, or
/// else the scene's absolute path.
CarriedFiles pack_robot_file(YamlNode robot_file, const std::filesystem::path& scene);

/// Those of a task's files that lie in this folder, for another checkpoint to carry on.
CarriedFiles read_carried_files(const std::filesystem::path& folder);

}  // namespace motoric::sim
