#pragma once

// The words and shapes of ports, as the command, the server and Python give them.

#include <array>

#include "core/array.h"
#include "core/json.h"
#include "motoric/policy.h"

namespace motoric::models {

using AxisSizes = std::map<std::string, std::size_t>;

inline constexpr std::array<const char*, 5> role_names{"data", "optional", "noise", "random",
                                                       "state"};
inline const char* name_of(Port::Role role) {
  return role_names.at(static_cast<std::size_t>(role));
}
inline const char* name_of(Port::Type type) {
  return type == Port::Type::uint8 ? "uint8" : "float32";
}

inline bool is_batch(const Axis& axis) { return axis.name == "batch"; }
Port without_batch(Port port);
std::vector<Port> without_batch(std::vector<Port> ports);

/// Named axes that `sizes` lacks have size 1.
Shape shape_of(const Port& port, const AxisSizes& sizes = {});

/// "[batch, 48]"
std::string format_axes(const std::vector<Axis>& shape);
/// Each one's shape, dtype and role, by its name.
nlohmann::ordered_json describe_ports(const std::vector<Port>& ports);

}  // namespace motoric::models
