#include "robot/safety.h"

#include <limits>
#include <numbers>

#include "core/error.h"
#include "robot/robot.h"

namespace motoric::robot {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double default_margin = 0.1;
constexpr double default_dry = 5;
constexpr double default_ramp = 2;

Safety default_safety(const Robot& robot) {
  const std::size_t size = robot.joints.size();
  const double patience = std::max(0.1, 3 * robot.control_period);
  return {.position = {Values(size, -unlimited), Values(size, unlimited)},
          .margin = Values(size, default_margin),
          .rate = Values(size, unlimited),
          .velocity = Values(size, unlimited),
          .tilt = unlimited,
          .stale = patience,
          .missed = patience,
          .dry = default_dry,
          .ramp = robot.action.sets_positions() ? default_ramp : 0};
}

Bounds read_position_limits(const Field& section, const Robot& robot) {
  Bounds limits = read_bounds(section, "position", robot.joints.size());
  if (!robot.action.sets_positions()) return limits;
  for (std::size_t i = 0; i < robot.joints.size(); ++i) {
    const double pose = robot.joints.default_pose[i];
    if (limits.clamp(i, pose) == pose) continue;
    section.at("position")
        .refuse(
            fmt::format("the default pose has '{}' at {}, outside [{}, {}]; write [lows, highs]",
                        robot.joints.names[i], pose, limits.low[i], limits.high[i]));
  }
  return limits;
}

double read_tilt(const Field& field, const Inventory& inventory) {
  if (!inventory.has_base)
    field.refuse("the robot has no floating base; name a site or a body with the key 'base'");
  if (field.positive_number() >= std::numbers::pi)
    field.refuse(fmt::format("no tilt is above π; for {} degrees, write {:.2f}", field.number(),
                             field.number() * std::numbers::pi / 180));
  return field.number();
}

/// A time in milliseconds would turn the check off, with no sign of it.
double read_short_time(const Field& field, const Robot& robot) {
  if (field.positive_number() >= std::max(5.0, 10 * robot.control_period))
    field.refuse(fmt::format("this is in seconds; for {} ms, write {}", field.number(),
                             field.number() / 1000));
  return field.number();
}

Safety::Unfamiliar read_unfamiliar(const Field& section, const Robot& robot) {
  section.allow_keys({"beyond", "time", "then"});
  Safety::Unfamiliar rule;
  if (const auto beyond = section.find("beyond")) rule.beyond = beyond->positive_number();
  if (const auto time = section.find("time")) rule.time = read_short_time(*time, robot);
  if (const auto then = section.find("then")) rule.stops = then->word({"report", "stop"}) == 1;
  return rule;
}

}  // namespace

Safety read_safety(const std::optional<Field>& section, const Robot& robot,
                   const Inventory& inventory) {
  Safety safety = default_safety(robot);
  if (!section) return safety;
  section->allow_keys({"position", "margin", "rate", "velocity", "tilt", "stale", "missed", "dry",
                       "ramp", "damping", "unfamiliar"});
  const auto read_list = [&](const char* key, Values& values, Field::NumberReader read) {
    values = section->numbers_or(key, robot.joints.size(), values, read);
  };
  safety.position = read_position_limits(*section, robot);
  read_list("margin", safety.margin, &Field::non_negative_number);
  read_list("rate", safety.rate, &Field::positive_number);
  read_list("velocity", safety.velocity, &Field::positive_number);
  read_list("damping", safety.damping, &Field::non_negative_number);
  if (const auto tilt = section->find("tilt")) safety.tilt = read_tilt(*tilt, inventory);
  if (const auto stale = section->find("stale")) safety.stale = read_short_time(*stale, robot);
  if (const auto missed = section->find("missed")) safety.missed = read_short_time(*missed, robot);
  if (const auto dry = section->find("dry")) safety.dry = dry->positive_number();
  if (const auto ramp = section->find("ramp")) {
    safety.ramp = ramp->non_negative_number();
    if (safety.ramp > 0 && !robot.action.sets_positions())
      ramp->refuse("only position targets can lead to a pose; remove this key");
  }
  if (const auto rule = section->find("unfamiliar"))
    safety.unfamiliar = read_unfamiliar(*rule, robot);
  return safety;
}

}  // namespace motoric::robot
