#pragma once

#include <map>

#include "graph/primitives/loop.h"
#include "onnx/messages.h"

namespace motoric::onnx {

/// What the main graph shares with the bodies of its loops.
class Module {
 public:
  explicit Module(const std::string& name) : main(name) {}

  std::string new_name(std::string_view hint);
  std::string integers(const Integers& values);
  /// Of no axis.
  std::string integer(std::int64_t value);
  /// A list of sizes, which is computed in the main graph if any is named.
  std::string shape(const graph::Dims& dims);
  /// Takes a named axis's size from an input, unless it has one.
  void find_axis(std::size_t index, const std::string& input, std::size_t axis);
  std::string weight(const graph::Value& constant);
  /// A convolution's matrix as [outputs, channels, window...].
  graph::Value kernel(const graph::Value& matrix, const std::vector<graph::Slide>& slides);

  GraphProto main;
  std::vector<Weight> weights;

 private:
  std::string add(const char* op, const Names& inputs,
                  const std::vector<Attribute>& attributes = {});

  std::size_t count_ = 0;
  std::map<std::string, std::string> known_;  ///< integers and shapes, by their text
  std::map<std::size_t, std::string> axes_;
  graph::ValueMap<std::string> constants_;
  graph::ValueMap<std::map<Shape, graph::Value>> kernels_;
};

/// Writes values as the nodes of one graph: the main one, or a loop's body.
class Translator {
 public:
  Translator(Module& module, GraphProto& graph) : module_(module), graph_(graph) {}

  void bind(const graph::Value& value, std::string name);
  /// Adds the nodes that it still lacks.
  std::string operator()(const graph::Value& value);
  std::string add(const char* op, const Names& inputs,
                  const std::vector<Attribute>& attributes = {});
  std::string cast(const std::string& name, Type type);

 private:
  Names names_of(const graph::Values& values);
  /// A value that stands for what has that name, so that primitives can be applied to it.
  graph::Value opaque(std::string name, const graph::Dims& shape);

  Names translate(const graph::Node& node);
  std::string translate_elementwise(graph::Op op, const graph::Values& inputs);
  std::string translate_view(const graph::Node& node);
  std::string translate_window(const char* op, const graph::Node& node,
                               const std::vector<graph::Slide>& slides);
  std::string translate_selection(const graph::Node& node);
  std::string translate_product(const graph::Node& node);
  Names translate_scan(const graph::Scan& scan, const graph::Values& inputs);

  Module& module_;
  GraphProto& graph_;
  graph::ValueMap<std::string> names_;
  std::unordered_set<const graph::Node*> done_;
};

}  // namespace motoric::onnx
