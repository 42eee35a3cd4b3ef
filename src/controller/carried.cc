#include "controller/carried.h"

#include "checkpoint/task_files.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric::controller {
namespace {

/// `path` itself, or one below it, or nothing if the two are the same. Either may be null.
std::string first_difference(const YamlNode* one, const YamlNode* other, const std::string& path) {
  if (path.ends_with(".noise") || path == "joints.damping") return "";
  if (one == nullptr || other == nullptr)
    return one == other || path == "joints.kp" || path == "joints.kd" ? "" : path;
  if (one->kind != other->kind) return path;
  if (one->kind == YamlNode::Kind::scalar) {
    const std::optional<double> number = parse_number(one->text);
    const bool is_same = number ? number == parse_number(other->text)
                                : lower_case(one->text) == lower_case(other->text);
    return is_same ? "" : path;
  }

  std::string found;
  if (one->kind == YamlNode::Kind::list) {
    if (one->children.size() != other->children.size()) return path;
    for (std::size_t i = 0; i < one->children.size() && found.empty(); ++i)
      found =
          first_difference(&one->children[i], &other->children[i], fmt::format("{}.{}", path, i));
    return found;
  }
  for (const YamlNode* map : {one, other}) {
    for (const YamlNode& child : map->children) {
      if (found.empty())
        found =
            first_difference(one->find(child.key), other->find(child.key), path + "." + child.key);
    }
  }
  return found;
}

}  // namespace

std::optional<std::filesystem::path> carried_file(const Checkpoint& checkpoint,
                                                  std::string_view name) {
  const std::filesystem::path& tree = checkpoint.location();
  std::error_code ignored;
  const std::filesystem::path above = weakly_canonical(tree, ignored).parent_path();
  for (const std::filesystem::path& folder : {tree, above}) {
    if (is_there(folder / name)) return folder / name;
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> carried_robot_file(const Checkpoint& checkpoint) {
  return carried_file(checkpoint, task_files::robot);
}

std::optional<std::filesystem::path> carried_robot_file(const Location& location) {
  return location.checkpoint ? carried_robot_file(*location.checkpoint) : std::nullopt;
}

std::string first_acting_difference(const YamlNode& one, const YamlNode& other) {
  for (const char* key : {"control_period", "joints", "action", "gait", "feet", "prompt",
                          "observation", "observation_history"}) {
    if (std::string path = first_difference(one.find(key), other.find(key), key); !path.empty())
      return path;
  }
  return "";
}

}  // namespace motoric::controller
