#include "models/ports.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/text.h"

namespace motoric::models {

Port without_batch(Port port) {
  std::erase_if(port.shape, is_batch);
  return port;
}

std::vector<Port> without_batch(std::vector<Port> ports) {
  for (Port& port : ports) port = without_batch(std::move(port));
  return ports;
}

Shape shape_of(const Port& port, const AxisSizes& sizes) {
  Shape shape(port.shape.size());
  std::ranges::transform(port.shape, shape.begin(), [&](const Axis& axis) {
    if (axis.name.empty()) return axis.size;
    return sizes.contains(axis.name) ? sizes.at(axis.name) : 1;
  });
  return shape;
}

std::string format_axes(const std::vector<Axis>& shape) {
  std::vector<std::string> sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), [](const Axis& axis) {
    return axis.name.empty() ? std::to_string(axis.size) : axis.name;
  });
  return "[" + join(sizes) + "]";
}

nlohmann::ordered_json describe_ports(const std::vector<Port>& ports) {
  using Object = nlohmann::ordered_json;
  Object described = Object::object();
  for (const Port& port : ports) {
    Object shape = Object::array();
    for (const Axis& axis : port.shape)
      shape.push_back(axis.name.empty() ? Object(axis.size) : Object(axis.name));
    described[port.name] = {
        {"shape", shape}, {"dtype", name_of(port.type)}, {"role", name_of(port.role)}};
  }
  return described;
}

}  // namespace motoric::models
