#pragma once

#include <map>

#include "graph/graph.h"

namespace motoric::graph {

/// An argument of a function.
struct Parameter final : Primitive {
  explicit Parameter(Dims its_shape) : shape(std::move(its_shape)) {}
  std::string name() const override { return "parameter"; }
  std::vector<Dims> infer(const Values&) const override { return {shape}; }
  void reference(const Call& call) const override;

  Dims shape;
};

/// An array that is known at load time: a weight, or a literal, which has no label.
struct Constant final : Primitive {
  Constant(std::string its_label, Shape its_shape, std::function<Array()> its_load)
      : label(std::move(its_label)), shape(std::move(its_shape)), load(std::move(its_load)) {}
  std::string name() const override { return "constant"; }
  std::vector<Dims> infer(const Values&) const override { return {to_dims(shape)}; }
  void reference(const Call& call) const override { call.outputs[0] = load(); }

  std::string label;
  Shape shape;
  std::function<Array()> load;
  /// All its values are bfloat16's, so half the bytes can hold them.
  bool is_narrow = false;
  /// For a part of a stored array, whose checks need all of it: once a program has loaded the parts
  /// that it needs, this throws if they cannot be trusted. It may be empty.
  std::function<void()> vouch;
};

/// Throws if the parts of arrays that were loaded for these constants cannot be trusted.
void vouch_for(const Values& constants);

/// Whether x is a view of a narrow constant, and so large that memory is to keep it narrow.
bool stays_narrow(const Value& x);

/// [0, 1, …]
struct Iota final : Primitive {
  explicit Iota(Dim its_count) : count(std::move(its_count)) {}
  std::string name() const override { return "iota"; }
  std::vector<Dims> infer(const Values&) const override { return {{count}}; }
  void reference(const Call& call) const override;
  std::shared_ptr<const Primitive> resized(const Resizing& sizes) const override;

  Dim count;
};

/// The weights that `results` depend on, those in loops included, by label.
std::map<std::string, Value> find_weights(const Values& results);
/// The labels alone.
std::vector<std::string> weight_labels(const Function& function);

}  // namespace motoric::graph
