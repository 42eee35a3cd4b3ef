#include "controller/wiring.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "core/text.h"

namespace motoric::controller {
namespace {

using robot::Reading;
using robot::Values;

constexpr double unwritten = std::numeric_limits<double>::quiet_NaN();

/// Terms take it as it is, and a driver's rounding stays far below this.
bool is_unit(const std::array<double, 4>& quaternion) {
  const double square =
      std::inner_product(quaternion.begin(), quaternion.end(), quaternion.begin(), 0.0);
  return std::abs(square - 1) < 0.02;
}

}  // namespace

Wiring::Wiring(const robot::Robot& robot, const robot::Inventory& inventory,
               const robot::Names& joints)
    : readings_{.joint_position = Values(robot.joints.size(), unwritten),
                .joint_velocity = Values(robot.joints.size(), unwritten),
                .joint_torque = Values(robot.joints.size(), unwritten),
                .ground_height = Values(robot.ground_points.size(), unwritten),
                .feet = std::vector<robot::Foot>(robot.feet.size()),
                .masses = Values(inventory.bodies.size(), unwritten),
                .frictions = Values(inventory.geoms.size(), unwritten)} {
  for (const std::string& name : robot.joints.names)
    joint_places_.push_back(std::ranges::find(joints, name) - joints.begin());
  for (const robot::Inventory::Sensor& sensor : inventory.sensors) {
    add({.name = sensor.name, .size = sensor.size, .sensor_offset = sensor.offset});
    readings_.sensors.resize(std::max(readings_.sensors.size(), sensor.offset + sensor.size),
                             unwritten);
  }

  const std::size_t base = inventory.has_base ? 1 : 0;
  const std::size_t feet = robot.feet.size();
  using enum Reading;
  for (const auto& [name, reading, size] :
       {std::tuple{"joint_position", joint_position, joints.size()},
        {"joint_velocity", joint_velocity, joints.size()},
        {"joint_torque", joint_torque, joints.size()},
        {"base_position", base_position, 3 * base},
        {"base_orientation", base_orientation, 4 * base},
        {"base_linear_velocity", base_linear_velocity, 3 * base},
        {"base_angular_velocity", base_angular_velocity, 3 * base},
        {"ground_height", ground_height, robot.ground_points.size()},
        {"foot_contact", foot_contact, feet},
        {"foot_force", foot_force, feet},
        {"foot_height", foot_height, feet},
        {"foot_velocity", foot_velocity, 3 * feet},
        {"foot_air_time", foot_air_time, feet},
        {"mass", mass, inventory.bodies.size()},
        {"friction", friction, inventory.geoms.size()}}) {
    if (size == 0) continue;
    add({.name = name, .reading = reading, .size = size});
    if (reading > joint_torque) continue;
    for (std::size_t i = 0; i < size; ++i)
      labels_[wires_.back().offset + i] = fmt::format("{}[{}]", name, joints[i]);
  }

  for (const auto* terms : {&robot.observation, &robot.critic_observation}) {
    for (const robot::ObservationTerm& term : *terms) {
      for (const Reading reading : term.signal.reads()) need(reading);
      for (const std::size_t sensor : term.signal.sensors()) wires_[sensor].is_needed = true;
    }
  }
  const auto has_limit = [](const Values& limits) { return std::isfinite(limits.front()); };
  if (robot.action.sets_positions() || has_limit(robot.safety.position.high)) need(joint_position);
  if (has_limit(robot.safety.velocity)) need(joint_velocity);
  if (std::isfinite(robot.safety.tilt)) need(base_orientation);
}

void Wiring::add(Wire wire) {
  wire.offset = values_.size();
  values_.resize(wire.offset + wire.size, unwritten);
  labels_.resize(values_.size());
  wires_.push_back(std::move(wire));
}

void Wiring::need(Reading reading) {
  for (Wire& wire : wires_) wire.is_needed |= wire.reading == reading;
}

std::span<double> Wiring::find(std::string_view name, bool is_sensor) {
  robot::Names known;
  for (const Wire& wire : wires_) {
    if (wire.reading.has_value() == is_sensor) continue;
    if (wire.name == name) return std::span(values_).subspan(wire.offset, wire.size);
    known.push_back(wire.name);
  }
  fail("the controller has no {} '{}'; {}", is_sensor ? "sensor" : "reading", name,
       known.empty() ? "name it among the options' sensors" : suggest(name, known));
}

void Wiring::each(const Wire& wire, auto& readings, const auto& visit) const {
  std::size_t next = wire.offset;
  const auto in_order = [&](auto&& elements) {
    for (auto& element : elements) visit(element, next++);
  };
  const auto by_joint = [&](auto& elements) {
    for (std::size_t i = 0; i < elements.size(); ++i) visit(elements[i], next + joint_places_[i]);
  };
  const auto by_foot = [&](auto member) {
    for (auto& foot : readings.feet) visit(foot.*member, next++);
  };
  if (!wire.reading)
    return in_order(std::span(readings.sensors).subspan(wire.sensor_offset, wire.size));
  switch (*wire.reading) {
    case Reading::joint_position: return by_joint(readings.joint_position);
    case Reading::joint_velocity: return by_joint(readings.joint_velocity);
    case Reading::joint_torque: return by_joint(readings.joint_torque);
    case Reading::base_position: return in_order(readings.base.position);
    case Reading::base_orientation: return in_order(readings.base.orientation);
    case Reading::base_linear_velocity: return in_order(readings.base.linear_velocity);
    case Reading::base_angular_velocity: return in_order(readings.base.angular_velocity);
    case Reading::ground_height: return in_order(readings.ground_height);
    case Reading::foot_contact: return by_foot(&robot::Foot::touches);
    case Reading::foot_force: return by_foot(&robot::Foot::force);
    case Reading::foot_height: return by_foot(&robot::Foot::height);
    case Reading::foot_air_time: return by_foot(&robot::Foot::air_time);
    case Reading::mass: return in_order(readings.masses);
    case Reading::friction: return in_order(readings.frictions);
    case Reading::foot_velocity:
      for (auto& foot : readings.feet) in_order(foot.velocity);
  }
}

void Wiring::load(const robot::Readings& from) noexcept {
  for (const Wire& wire : wires_)
    each(wire, from, [&](double element, std::size_t place) { values_[place] = element; });
}

const char* Wiring::update() noexcept {
  const char* invalid = nullptr;
  for (const Wire& wire : wires_) {
    if (!wire.is_needed) continue;
    each(wire, readings_, [&]<class Element>(Element& element, std::size_t place) {
      element = static_cast<Element>(values_[place]);
      if (invalid == nullptr && !std::isfinite(values_[place]))
        invalid = (labels_[place].empty() ? wire.name : labels_[place]).c_str();
    });
  }
  return invalid != nullptr || is_unit(readings_.base.orientation) ? invalid : "base_orientation";
}

}  // namespace motoric::controller
