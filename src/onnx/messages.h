#pragma once

// ONNX's protocol buffers, as onnx.proto numbers their fields.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph.h"

namespace motoric::onnx {

constexpr int opset = 17;

enum Type : std::int64_t { float32 = 1, uint8 = 2, int64 = 7, boolean = 9 };

using Names = std::vector<std::string>;
using Integers = std::vector<std::int64_t>;

class GraphProto;

struct Attribute {
  const char* name;
  std::variant<std::int64_t, float, Integers, const GraphProto*> value;
};

class GraphProto {
 public:
  explicit GraphProto(const std::string& name);

  void add_node(const char* op, const Names& inputs, const Names& outputs,
                const std::vector<Attribute>& attributes = {});
  void add_input(const std::string& name, Type type, const graph::Dims& shape);
  void add_output(const std::string& name, const graph::Dims& shape);
  void add_integers(const std::string& name, const Shape& shape, const Integers& values);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// An initializer of floats, which is computed only when its turn comes to be written.
struct Weight {
  std::string name;
  graph::Value constant;
};

/// Writes the model. If it would be above `most_bytes`, the weights go in a file beside it, whose
/// path is returned.
std::filesystem::path write_model(const std::filesystem::path& path, const GraphProto& graph,
                                  const std::vector<Weight>& weights, std::size_t most_bytes);

}  // namespace motoric::onnx
