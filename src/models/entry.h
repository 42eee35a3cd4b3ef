#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "models/ports.h"
#include "motoric/runner.h"

namespace motoric::graph::cpu {
struct Executable;
}

namespace motoric::models {

using Role = Port::Role;

/// What an input's values must be, besides finite.
struct Rule {
  std::string input;
  std::function<bool(std::span<const float> row)> holds;  ///< for each row along the last axis
  std::string text;
  Status breach = Status::invalid_mask;

  bool holds_for(std::span<const float> values, std::size_t row_size) const noexcept;
};

/// Whether all are 0 or 1.
bool is_mask(std::span<const float> row);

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
  /// Values on the way to the outputs, which a loss is written in: an action's mean, for one.
  std::map<std::string, graph::Value> inner;
  /// Of each element of the observation in training; absent if the checkpoint does not say.
  graph::Value usual_mean;
  graph::Value usual_deviation;
  /// Why it cannot run, and the cure; empty if it can.
  std::string refusal;
  /// If the entry has recorded outputs: throws unless its compiled function gives them. It returns
  /// false if they were recorded with other weights, and so prove nothing.
  std::function<bool(const graph::cpu::Executable&)> check_proof;

  graph::Dim axis(const std::string& axis_name);
  graph::Value input(std::string input_name, graph::Dims shape, Role role = Role::data);
  /// An input of uint8, which the graph sees as the numbers 0 to 255.
  graph::Value image_input(std::string input_name, graph::Dims shape);
  graph::Value optional_input(std::string input_name, graph::Dims shape, float default_value);
  void output(std::string output_name, const graph::Value& value, Role role = Role::data);

  /// The outputs or inner values of these names, as a part of another graph. Only the inputs that
  /// they depend on need an argument, and those give the named axes their sizes.
  graph::Values call(const std::vector<std::string>& names,
                     const std::map<std::string, graph::Value>& arguments) const;
};

}  // namespace motoric::models
