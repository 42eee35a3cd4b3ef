#include "robot/robot_file.h"

#include <algorithm>

#include "core/file.h"
#include "core/text.h"

namespace motoric::robot {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;

YamlNode parse_file(const std::string& path) {
  const std::string text = read_text_file(path, max_file_bytes);
  if (trim(text).starts_with('<')) {
    fail("{}: this is XML, and no robot file; a scene goes in one's key 'scene', or after --scene",
         path);
  }
  return parse_yaml(text, path);
}

/// Comes before the check of the keys, which another version may have changed.
void check_version(const Field& version) {
  if (version.number() != 1) {
    version.refuse(
        fmt::format("this motoric reads version 1, not {}; use a newer motoric", version.text()));
  }
}

}  // namespace

void add_policy_setting(Overrides& settings, const std::string& name, const std::string& value) {
  constexpr std::string_view prefix = "policy.";
  const std::string key = lower_case(name).starts_with(prefix) ? name.substr(prefix.size()) : name;
  if (!settings.emplace(key, value).second)
    fail("--set {}: the policy's setting '{}' is given twice; keep one", name, key);
}

const Names& RobotFile::keys() {
  static const Names names{
      // What the policy sees and does, anywhere.
      "version", "control_period", "joints", "action", "command", "gait", "observation",
      "observation_history", "critic_observation", "noise_level", "fall", "success", "reward",
      "reward_floor", "feet", "prompt", "expert", "schedule", "when_dry", "rest", "safety",
      // What only a simulation reads.
      "scene", "physics_step", "keyframe", "base", "camera", "episode_steps", "delay", "push",
      "reset", "changes", "randomize", "clock", "start"};
  return names;
}

RobotFile::RobotFile(const std::filesystem::path& path, const Overrides& overrides)
    : path_(path.string()), root_(parse_file(path_)) {
  if (!root().is_map()) {
    root().refuse("this is no robot file, which holds YAML keys and begins with `version: 1`");
  }
  for (const auto& [name, value] : overrides) {
    if (std::ranges::find(keys(), lower_case(split(name, '.').front())) != keys().end()) {
      override_value(root_, name, value);
    } else {
      add_policy_setting(policy_settings_, name, value);
    }
  }
  const std::optional<Field> version = root().find("version");
  if (version) check_version(*version);
  root().allow_keys(keys());
  if (!version) root().refuse("the key 'version' is missing; begin the file with `version: 1`");
}

}  // namespace motoric::robot
