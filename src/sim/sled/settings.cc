#include "sim/sled/settings.h"

#include <nlohmann/json.hpp>

#include "checkpoint/task_files.h"
#include "core/file.h"
#include "core/text.h"
#include "robot/camera_term.h"

namespace motoric::sim::sled {
namespace {

constexpr int file_version = 1;

std::array<double, 2> read_scale(const robot::Field& field) {
  const robot::Values ends = field.is_list() ? field.numbers() : robot::Values{field.number()};
  if (ends.empty() || ends.size() > 2 || ends.front() < 0.01 || ends.front() > ends.back() ||
      ends.back() > 100)
    field.refuse("give a number from 0.01 to 100, or [low, high] to draw one for each episode");
  return {ends.front(), ends.back()};
}

Json scale_to_json(const std::array<double, 2>& scale) {
  return scale[0] == scale[1] ? Json(scale[0]) : Json(scale);
}

}  // namespace

const robot::Names& Settings::keys() {
  static const robot::Names names{"friction_scale", "depth_size", "colour_size", "wrong_image"};
  return names;
}

std::optional<Settings> Settings::carried_by(const Checkpoint& checkpoint) {
  const std::optional<std::filesystem::path> path =
      controller::carried_file(checkpoint, task_files::sled);
  if (!path) return std::nullopt;
  robot::LayeredKeys given(path->string());
  const YamlNode root = parse_yaml(read_text_file(*path, 1 << 20), given.file());
  if (const YamlNode* const found = root.find("version");
      found != nullptr && parse_number(found->text) != file_version)
    refuse_version(given.file(), found->text, file_version);
  robot::Names allowed = keys();
  allowed.emplace_back("version");
  robot::Field(root, given.file()).allow_keys(allowed);
  given.give(root);
  return Settings().changed_by(given);
}

Settings Settings::changed_by(const robot::LayeredKeys& given) const {
  Settings changed = *this;
  if (const auto scale = given.find("friction_scale")) changed.friction_scale = read_scale(*scale);
  if (const auto size = given.find("depth_size"))
    changed.depth_size = robot::read_image_size(*size);
  if (const auto size = given.find("colour_size"))
    changed.colour_size = robot::read_image_size(*size);
  if (const auto wrong = given.find("wrong_image")) changed.wrong_image = wrong->flag();
  return changed;
}

std::string Settings::show_friction_scale() const { return scale_to_json(friction_scale).dump(); }

Json Settings::to_json() const {
  return {{"friction_scale", scale_to_json(friction_scale)},
          {"depth_size", depth_size},
          {"colour_size", colour_size},
          {"wrong_image", wrong_image}};
}

CarriedFiles Settings::carried_files() const {
  Json file = to_json();
  file["version"] = file_version;
  return {{task_files::sled, format_yaml(parse_yaml(file.dump(), task_files::sled))}};
}

}  // namespace motoric::sim::sled
