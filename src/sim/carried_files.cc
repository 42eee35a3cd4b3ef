#include "sim/carried_files.h"

#include <algorithm>

#include "checkpoint/task_files.h"
#include "core/error.h"
#include "core/file.h"
#include "sim/scene.h"

namespace motoric::sim {
namespace {

namespace fs = std::filesystem;

/// Every attribute by which a scene names another file begins with "file": `file`, `fileup`, and
/// URDF's `filename`.
bool names_other_files(std::string_view xml) {
  constexpr std::string_view blank = " \t\r\n";
  for (std::size_t at = xml.find("file"); at != xml.npos; at = xml.find("file", at + 1)) {
    const std::size_t end = xml.find_first_not_of("abcdefghijklmnopqrstuvwxyz", at);
    const std::size_t next = xml.find_first_not_of(blank, end);
    if (next != xml.npos && xml[next] == '=') return true;
  }
  return false;
}

void name_scene(YamlNode& robot_file, std::string path) {
  std::vector<YamlNode>& keys = robot_file.children;
  auto scene = std::ranges::find(keys, "scene", &YamlNode::key);
  if (scene == keys.end()) scene = keys.emplace(keys.end());
  *scene = {.kind = YamlNode::Kind::scalar, .key = "scene", .text = std::move(path)};
}

}  // namespace

CarriedFiles pack_robot_file(YamlNode robot_file, const fs::path& scene) {
  std::string xml = read_file(scene, max_scene_bytes);
  const bool is_whole = !names_other_files(xml);
  name_scene(robot_file, is_whole ? task_files::scene : fs::absolute(scene).string());
  CarriedFiles files{{task_files::robot, format_yaml(robot_file)}};
  if (is_whole) files.emplace_back(task_files::scene, std::move(xml));
  return files;
}

CarriedFiles read_carried_files(const fs::path& folder) {
  constexpr std::size_t max_bytes = 256 << 20;
  CarriedFiles files;
  for (const char* name : task_files::all) {
    if (std::error_code absent; fs::exists(folder / name, absent))
      files.emplace_back(name, read_text_file(folder / name, max_bytes));
  }
  return files;
}

}  // namespace motoric::sim
