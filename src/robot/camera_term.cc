#include "robot/camera_term.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "robot/signal.h"

namespace motoric::robot {
namespace {

constexpr std::size_t max_image_side = 2048;

void read_range(const Field& range, CameraTerm& term) {
  const Values ends = range.is_list() ? range.numbers() : Values();
  if (ends.size() != 2 || ends[0] <= 0 || ends[0] >= ends[1])
    range.refuse("write [near, far] in metres, with near above 0 and below far");
  term.near = ends[0];
  term.far = ends[1];
}

void read_scaling(const Field& field, CameraTerm& term) {
  if (const auto offset = field.find("offset")) term.offset = offset->number();
  if (const auto scale = field.find("scale")) term.scale = scale->number();
  const Bounds clip = read_bounds(field, "clip", 1);
  term.low = clip.low[0];
  term.high = clip.high[0];
}

}  // namespace

std::array<std::size_t, 2> read_image_size(const Field& field) {
  std::vector<std::size_t> sides;
  for (const Field& item : field.one_or_more()) {
    const std::string text = lower_case(item.text());
    for (const std::string_view side : split(text, 'x'))
      sides.push_back(parse_digits(trim(side)).value_or(0));
  }
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) == 0 ||
      std::ranges::max(sides) > max_image_side) {
    field.refuse(
        fmt::format("write [rows, columns], each a whole number from 1 to {}", max_image_side));
  }
  return {sides.front(), sides.back()};
}

const Names& CameraTerm::own_keys() {
  static const Names keys{"camera", "size", "range", "groups"};
  return keys;
}

std::optional<CameraTerm> CameraTerm::read(const Field& term, const Inventory& inventory,
                                           double noise_level) {
  const std::string& kind = read_kind(term).name;
  if (!kind.ends_with("_camera")) return std::nullopt;
  const bool is_depth = kind == "depth_camera";
  Names keys = own_keys();
  keys.insert(keys.end(), {"term", "name", "noise"});
  if (is_depth) keys.insert(keys.end(), {"offset", "scale", "clip"});
  term.allow_keys(keys);

  const Field device = term.at("camera");
  if (inventory.cameras.empty()) {
    device.refuse(
        "the scene has no named camera; add one such as <camera name=\"eye\" pos=\"0.3 0 0\" "
        "xyaxes=\"0 -1 0 0 0 1\"/> to a body");
  }
  CameraTerm found{.device = inventory.cameras[device.name(inventory.cameras, "camera")]};
  const auto [rows, columns] = read_image_size(term.at("size"));
  found.camera = {term.find("name").value_or(device).text(),
                  is_depth ? Camera::Kind::depth : Camera::Kind::colour, rows, columns};
  if (const auto range = term.find("range")) read_range(*range, found);
  if (const auto groups = term.find("groups")) {
    found.groups.reset();
    for (const Field& group : groups->one_or_more())
      found.groups.set(group.count(0, found.groups.size() - 1));
  }
  if (const auto noise = term.find("noise"))
    found.noise = noise_level * noise->non_negative_number();
  if (is_depth) read_scaling(term, found);
  return found;
}

// clip(scale · (x + noise − offset)), as for any term
void CameraTerm::finish(std::span<float> image, Random* source) const noexcept {
  for (float& value : image) {
    double x = value - offset;
    if (source != nullptr && noise > 0) x += source->uniform(-noise, noise);
    x = std::clamp(scale * x, low, high);
    value = static_cast<float>(camera.kind == Camera::Kind::colour ? std::round(x) : x);
  }
}

}  // namespace motoric::robot
