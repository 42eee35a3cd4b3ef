#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "motoric/policy.h"

namespace motoric::models {

using Role = Port::Role;

/// What an input's values must be, besides finite.
struct Rule {
  std::string input;
  bool (*holds)(std::span<const float> row);  ///< for each row along the last axis
  std::string_view text;

  bool holds_for(std::span<const float> values, std::size_t row_size) const noexcept;
};

/// One function of a model, with named inputs and outputs. It is pure: recurrent state and random
/// draws are inputs like any other.
struct Entry {
  std::string name;
  std::string summary;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> axes;  ///< the named ones, by index
  std::vector<Rule> rules;
  graph::Function function;
  /// Why it cannot run, and the cure; empty if it can.
  std::string refusal;

  graph::Dim axis(const std::string& axis_name);
  graph::Value input(std::string input_name, graph::Dims shape, Role role = Role::data);
  /// An input of uint8, which the graph sees as the numbers 0 to 255.
  graph::Value image_input(std::string input_name, graph::Dims shape);
  graph::Value optional_input(std::string input_name, graph::Dims shape, float fallback);
  void output(std::string output_name, const graph::Value& value, Role role = Role::data);
};

/// "[batch, 48]"
std::string format_axes(const std::vector<Axis>& shape);

}  // namespace motoric::models
