#pragma once

// A graph is immutable nodes, each of which applies a primitive to values that exist already. All
// values are float32 arrays. What no output depends on is not part of the graph.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/dim.h"

namespace motoric::graph {

struct Node;

/// One output of a node.
struct Value {
  std::shared_ptr<const Node> node;
  std::size_t index = 0;

  const Dims& shape() const;
  const Dim& dim(int axis) const { return shape()[resolve_axis(axis, shape())]; }

  explicit operator bool() const { return node != nullptr; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;
using Tensor = std::shared_ptr<const Array>;

/// What a primitive's reference works on. The outputs have their shapes, and are to be filled.
struct Call {
  const Node& node;
  std::span<const Tensor> inputs;
  std::span<Array> outputs;
  const Sizes& sizes;

  std::span<const float> in(std::size_t i) const { return inputs[i]->floats(); }
  std::span<float> out(std::size_t i = 0) const { return outputs[i].floats(); }
};

/// What a primitive's gradient works on. A cotangent is the loss's gradient with respect to a
/// value, and has that value's shape; an absent one is zero.
struct Backward {
  std::shared_ptr<const Node> node;
  Values cotangents;         ///< of the outputs; at least one is there
  std::vector<bool> wanted;  ///< for each input, whether its cotangent is

  const Value& x(std::size_t i = 0) const;
  Value y(std::size_t i = 0) const { return {node, i}; }
  const Value& dy(std::size_t i = 0) const { return cotangents[i]; }
};

/// An operation: its name, its shape rule, a plain reference that says what it computes, and its
/// gradient. References fold constants, and judge the fast kernels, which live elsewhere.
class Primitive {
 public:
  virtual ~Primitive() = default;

  virtual std::string name() const = 0;
  /// The outputs' shapes. Throws if the inputs do not fit.
  virtual std::vector<Dims> infer(const Values& inputs) const = 0;
  virtual void reference(const Call& call) const = 0;
  /// The cotangents of the inputs, or of the first few, written with other primitives. One that is
  /// not wanted may be given all the same: nothing will depend on it. By default this throws.
  virtual Values gradient(const Backward& backward) const;
  /// Only for a primitive that holds a shape: the same, with other sizes for named axes.
  virtual std::shared_ptr<const Primitive> resized(const Resizing&) const { return nullptr; }

 protected:
  /// Throws, with the name and the shapes, unless the inputs obey `rule`.
  void require(bool obeyed, const Values& inputs, std::string_view rule) const;
};

struct Node {
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Frees its inputs in a loop, since a long chain of them would overflow the stack.
  ~Node();

  std::shared_ptr<const Primitive> primitive;
  Values inputs;
  std::vector<Dims> shapes;
  /// It depends on weights alone and has a fixed size, so it is computed once, at load time.
  bool is_constant = false;

  template <class P>
  const P* as() const {
    return dynamic_cast<const P*>(primitive.get());
  }
};

Values apply(std::shared_ptr<const Primitive> primitive, Values inputs);

/// For a primitive with one output.
template <class P>
Value apply(P primitive, Values inputs) {
  return apply(std::shared_ptr<const Primitive>(std::make_shared<P>(std::move(primitive))),
               std::move(inputs))[0];
}

struct Function {
  Values parameters;
  Values results;
};

struct ValueHash {
  std::size_t operator()(const Value& value) const {
    return std::hash<const Node*>()(value.node.get()) + value.index;
  }
};

template <class T>
using ValueMap = std::unordered_map<Value, T, ValueHash>;

using Nodes = std::vector<std::shared_ptr<const Node>>;

/// The nodes that `results` depend on, each after its inputs. The search stops short of the nodes
/// for which `is_boundary` holds.
Nodes sort_nodes(const Values& results, const std::function<bool(const Node&)>& is_boundary = {});

/// The nodes that are not constant: those that a call of the function has to compute.
Nodes runtime_nodes(const Function& function);

/// Some values, and the outputs of all those `nodes` that depend on them. The nodes are in order.
class Dependents {
 public:
  Dependents(const Nodes& nodes, const Values& sources);
  bool contains(const Value& value) const { return values_.contains(value); }

 private:
  std::unordered_set<Value, ValueHash> values_;
};

/// How many inputs of `nodes`, and how many of `results`, each value is.
ValueMap<std::size_t> count_uses(const Nodes& nodes, const Values& results);

}  // namespace motoric::graph
