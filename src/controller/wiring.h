#pragma once

#include "motoric/controller.h"
#include "robot/robot.h"

namespace motoric::controller {

/// A driver's numbers, by name and in its own order of joints, and their way into the Readings that
/// a robot file's terms take. Only those that a term or a check needs get there.
class Wiring {
 public:
  /// A run of `values`.
  struct Wire {
    std::string name;
    std::optional<robot::Reading> reading;  ///< nothing for a sensor
    std::size_t offset;
    std::size_t size;
    std::size_t sensor_offset = 0;  ///< into Readings::sensors
    bool is_needed = false;
  };

  /// `joints` are the driver's, and include the robot's.
  Wiring(const robot::Robot& robot, const robot::Inventory& inventory, const robot::Names& joints);

  const std::vector<Wire>& wires() const { return wires_; }
  /// The place among the driver's joints of each of the robot's.
  const std::vector<std::size_t>& joint_places() const { return joint_places_; }
  std::span<const double> values() const { return values_; }
  /// Throws Error for an unknown name.
  std::span<double> find(std::string_view name, bool is_sensor);

  /// Writes all the values, as a simulated driver.
  void load(const robot::Readings& from) noexcept;
  /// Brings `readings` up to date, and gives the name of the first that is not valid, or null.
  const char* update() noexcept;
  const robot::Readings& readings() const { return readings_; }

 private:
  void add(Wire wire);
  void need(robot::Reading reading);
  /// Calls `visit(element, place)` for each element of `readings` that the wire carries.
  void each(const Wire& wire, auto& readings, const auto& visit) const;

  std::vector<std::size_t> joint_places_;
  std::vector<Wire> wires_;
  std::vector<double> values_;
  robot::Names labels_;  ///< of the values; empty where the wire's name serves
  robot::Readings readings_;
};

}  // namespace motoric::controller
