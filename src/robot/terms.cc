#include "robot/terms.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "core/error.h"
#include "robot/camera_term.h"
#include "robot/foot_terms.h"
#include "robot/height_map.h"
#include "robot/robot.h"

namespace motoric::robot {
namespace {

using Out = std::span<double>;

Source constant_source(Values values) {
  const std::size_t size = values.size();
  return {size, [values = std::move(values)](const Readings&, const Memory&, Out out) {
            std::ranges::copy(values, out.begin());
          }};
}

Source remembered(Values Memory::* member, std::size_t size) {
  return {size, [member](const Readings&, const Memory& memory, Out out) {
            std::ranges::copy(memory.*member, out.begin());
          }};
}

void subtract(const Values& a, const Values& b, Out out) {
  std::ranges::transform(a, b, out.begin(), std::minus{});
}

// Joints

template <Values Readings::* Member>
Source joint_reading(const TermContext& context) {
  return {context.robot.joints.size(), [](const Readings& readings, const Memory&, Out out) {
            std::ranges::copy(readings.*Member, out.begin());
          }};
}

Source joint_from_default(const TermContext& context) {
  const Joints& joints = context.robot.joints;
  if (joints.default_pose.empty()) context.term.refuse("this term needs joints.default; add it");
  return {joints.size(),
          [pose = joints.default_pose](const Readings& readings, const Memory&, Out out) {
            subtract(readings.joint_position, pose, out);
          }};
}

Source joint_from_target(const TermContext& context) {
  if (!context.robot.action.sets_positions()) {
    context.term.refuse("this term needs an action of type position or increment");
  }
  return {context.robot.joints.size(), [](const Readings& readings, const Memory& memory, Out out) {
            subtract(readings.joint_position, memory.target, out);
          }};
}

Source joint_target(const TermContext& context) {
  return remembered(&Memory::target, context.robot.joints.size());
}

Source joint_power(const TermContext& context) {
  return {context.robot.joints.size(), [](const Readings& readings, const Memory&, Out out) {
            std::ranges::transform(readings.joint_torque, readings.joint_velocity, out.begin(),
                                   std::multiplies{});
          }};
}

Source joint_beyond_limits(const TermContext& context) {
  const std::optional<Field> key = context.term.find("within");
  const double within = key ? key->positive_number() : 1;
  if (key && within > 1) key->refuse("this is a part of each joint's range; write 95% as 0.95");
  const std::size_t size = context.robot.joints.size();
  constexpr double endless = std::numeric_limits<double>::infinity();
  Bounds limits{Values(size, -endless), Values(size, endless)};
  for (std::size_t i = 0; i < size; ++i) {
    const auto found = context.inventory.joint_limits.find(context.robot.joints.names[i]);
    if (found == context.inventory.joint_limits.end()) continue;
    const auto [low, high] = found->second;
    const double margin = (1 - within) * (high - low) / 2;
    limits.low[i] = low + margin;
    limits.high[i] = high - margin;
  }
  if (limits.high == Values(size, endless))
    context.term.refuse("no listed joint has limits; remove this term");
  return {size, [limits](const Readings& readings, const Memory&, Out out) {
            for (std::size_t i = 0; i < out.size(); ++i) {
              const double position = readings.joint_position[i];
              out[i] = position - limits.clamp(i, position);
            }
          }};
}

// Sensors

Source picked(Values Readings::* member, const std::vector<std::size_t>& places) {
  return {places.size(), [member, places](const Readings& readings, const Memory&, Out out) {
            for (std::size_t i = 0; i < out.size(); ++i) out[i] = (readings.*member)[places[i]];
          }};
}

Names sensor_names(const Inventory& inventory) {
  Names names(inventory.sensors.size());
  std::ranges::transform(inventory.sensors, names.begin(), &Inventory::Sensor::name);
  return names;
}

Source sensor(const TermContext& context) {
  const std::vector<Inventory::Sensor>& all = context.inventory.sensors;
  const Names names = sensor_names(context.inventory);
  std::vector<std::size_t> places;
  const std::vector<std::size_t> chosen = context.term.at("name").names(names, "sensor");
  for (const std::size_t one : chosen) {
    for (std::size_t i = 0; i < all[one].size; ++i) places.push_back(all[one].offset + i);
  }
  Source source = picked(&Readings::sensors, places);
  source.sensors = chosen;
  return source;
}

Source prompted_sensor(const TermContext& context) {
  const Field list = context.term.at("sensors");
  std::vector<Inventory::Sensor> own;
  std::vector<std::size_t> chosen;
  for (const Field& item : list.one_or_more()) {
    chosen.push_back(item.name(sensor_names(context.inventory), "sensor"));
    own.push_back(context.inventory.sensors[chosen.back()]);
    if (own.back().size != own[0].size)
      item.refuse(fmt::format("differs in size from '{}'; name sensors of one kind", own[0].name));
  }
  if (own.size() != context.robot.prompts.size()) {
    list.refuse(fmt::format("the key 'prompt' has {}, and this list {}; name a sensor for each",
                            context.robot.prompts.size(), own.size()));
  }
  return {.size = own[0].size,
          .read =
              [own](const Readings& readings, const Memory& memory, Out out) {
                std::copy_n(&readings.sensors[own[memory.prompt].offset], out.size(), out.begin());
              },
          .sensors = chosen};
}

// The physics, as `changes` and `randomize` leave them

Source mass(const TermContext& context) {
  return picked(&Readings::masses,
                context.term.at("bodies").names(context.inventory.bodies, "body"));
}

Source friction(const TermContext& context) {
  return picked(&Readings::frictions,
                context.term.at("geoms").names(context.inventory.geoms, "geom"));
}

// The base

void require_base(const TermContext& context) {
  if (!context.inventory.has_base) {
    context.term.refuse(
        "the robot has no floating base; name a site or a body with the key 'base'");
  }
}

template <auto Member>
Source base_reading(const TermContext& context) {
  require_base(context);
  return {(BaseState{}.*Member).size(), [](const Readings& readings, const Memory&, Out out) {
            std::ranges::copy(readings.base.*Member, out.begin());
          }};
}

// Rᵀ·(0, 0, −1): minus the last row of the base's rotation matrix.
Source projected_gravity(const TermContext& context) {
  require_base(context);
  return {3, [](const Readings& readings, const Memory&, Out out) {
            const auto [w, x, y, z] = readings.base.orientation;
            out[0] = 2 * (w * y - x * z);
            out[1] = -2 * (w * x + y * z);
            out[2] = 2 * (x * x + y * y) - 1;
          }};
}

Source height_map(const TermContext& context) {
  require_base(context);
  return read_height_map(context);
}

// The command

Source command(const TermContext& context) {
  if (context.robot.command.empty()) {
    context.term.refuse("this term needs the key 'command'; add one such as `command: [0, 0, 0]`");
  }
  Source source = remembered(&Memory::command, context.robot.command.size());
  source.kind = ObservationPart::Kind::command;
  return source;
}

Source velocity_error(const TermContext& context) {
  require_base(context);
  if (context.robot.command.size() < 3) {
    context.term.refuse("this term needs a command that begins [forward, leftward, yaw rate]");
  }
  return {3, [](const Readings& readings, const Memory& memory, Out out) {
            out[0] = readings.base.linear_velocity[0] - memory.command[0];
            out[1] = readings.base.linear_velocity[1] - memory.command[1];
            out[2] = readings.base.angular_velocity[2] - memory.command[2];
          }};
}

// Actions

Source action(const TermContext& context) {
  return remembered(&Memory::action, context.robot.action.size());
}

Source action_rate(const TermContext& context) {
  return {context.robot.action.size(), [](const Readings&, const Memory& memory, Out out) {
            subtract(memory.action, memory.previous_action, out);
          }};
}

// The gait clock

const Gait& require_gait(const TermContext& context) {
  if (context.robot.gait.phases.empty()) {
    context.term.refuse("this term needs a clock, such as `gait: {frequency: 2, phases: [0]}`");
  }
  return context.robot.gait;
}

Source gait_phase(const TermContext& context) {
  return {require_gait(context).phases.size(), [](const Readings&, const Memory& memory, Out out) {
            std::ranges::transform(memory.gait_phase, out.begin(),
                                   [](double cycles) { return 2 * std::numbers::pi * cycles; });
          }};
}

Source gait_frequency(const TermContext& context) {
  return constant_source({require_gait(context).frequency});
}

// Constants

Source constant(const TermContext& context) {
  const Field value = context.term.at("value");
  return constant_source(value.is_list() ? value.numbers() : Values{value.number()});
}

Source alive(const TermContext& /*context*/) { return constant_source({1}); }

// Images, which CameraTerm reads where they belong

Source misplaced_camera(const TermContext& context) {
  context.term.refuse("only the policy sees through a camera; move this term to 'observation'");
}

}  // namespace

const std::vector<TermKind>& term_kinds() {
  using R = Reading;
  using enum TermKind::Needs;
  static const std::vector<TermKind> kinds{
      {"joint_position", {"joints"}, joint_reading<&Readings::joint_position>, {R::joint_position}},
      {"joint_velocity", {"joints"}, joint_reading<&Readings::joint_velocity>, {R::joint_velocity}},
      {"joint_torque", {"joints"}, joint_reading<&Readings::joint_torque>, {R::joint_torque}},
      {"joint_from_default", {"joints"}, joint_from_default, {R::joint_position}},
      {"joint_from_target", {"joints"}, joint_from_target, {R::joint_position}},
      {"joint_target", {"joints"}, joint_target},
      {"joint_power", {"joints"}, joint_power, {R::joint_torque, R::joint_velocity}},
      {"joint_beyond_limits",
       {"joints", "within"},
       joint_beyond_limits,
       {R::joint_position},
       scene},
      {"sensor", {"select"}, sensor, {}, sensors},
      {"prompted_sensor", {"sensors", "select"}, prompted_sensor, {}, sensors},
      {"mass", {"bodies"}, mass, {R::mass}, scene},
      {"friction", {"geoms"}, friction, {R::friction}, scene},
      {"base_position", {"select"}, base_reading<&BaseState::position>, {R::base_position}},
      {"base_orientation",
       {"select"},
       base_reading<&BaseState::orientation>,
       {R::base_orientation}},
      {"base_linear_velocity",
       {"select"},
       base_reading<&BaseState::linear_velocity>,
       {R::base_linear_velocity}},
      {"base_angular_velocity",
       {"select"},
       base_reading<&BaseState::angular_velocity>,
       {R::base_angular_velocity}},
      {"projected_gravity", {"select"}, projected_gravity, {R::base_orientation}},
      {"height_map",
       {"x", "y", "fastest", "select"},
       height_map,
       {R::base_position, R::ground_height}},
      {"foot_contact", {"select"}, foot_contact, {R::foot_contact}},
      {"foot_force", {"select"}, foot_force, {R::foot_force}},
      {"foot_height", {"select"}, foot_height, {R::foot_height}},
      {"foot_velocity", {"select"}, foot_velocity, {R::foot_velocity}},
      {"foot_air_time", {"select"}, foot_air_time, {R::foot_contact, R::foot_air_time}},
      {"foot_landing", {"beyond", "select"}, foot_landing, {R::foot_contact, R::foot_air_time}},
      {"foot_slip", {"select"}, foot_slip, {R::foot_contact, R::foot_velocity}},
      {"foot_clearance", {"height", "select"}, foot_clearance, {R::foot_height, R::foot_velocity}},
      {"command", {"select"}, command},
      {"velocity_error",
       {"select"},
       velocity_error,
       {R::base_linear_velocity, R::base_angular_velocity}},
      {"action", {"select"}, action},
      {"action_rate", {"select"}, action_rate},
      {"gait_phase", {"select"}, gait_phase},
      {"gait_frequency", {}, gait_frequency},
      {"gait_contact", {"select"}, gait_contact, {R::foot_contact}},
      {"gait_height_error", {"height", "select"}, gait_height_error, {R::foot_height}},
      {"constant", {"value"}, constant},
      {"alive", {}, alive},
      {"depth_camera", CameraTerm::own_keys(), misplaced_camera},
      {"colour_camera", CameraTerm::own_keys(), misplaced_camera},
  };
  return kinds;
}

}  // namespace motoric::robot
