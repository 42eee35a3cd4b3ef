#pragma once

#include <array>

/// The files in which a checkpoint that motoric trained carries its task.
namespace motoric::task_files {

inline constexpr const char* robot = "robot.yaml";
inline constexpr const char* scene = "scene.xml";
inline constexpr const char* sled = "sled.yaml";
inline constexpr std::array all{robot, scene, sled};

}  // namespace motoric::task_files
