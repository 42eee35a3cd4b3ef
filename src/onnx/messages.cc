#include "onnx/messages.h"

#include <protozero/pbf_writer.hpp>

#include <fstream>
#include <optional>

#include "core/error.h"
#include "core/file.h"
#include "graph/evaluate.h"
#include "graph/primitives/source.h"

namespace motoric::onnx {
namespace {

using protozero::pbf_writer;

constexpr int ir_version = 8;
// Smaller arrays stay in the model, where shape inference can read them.
constexpr std::size_t least_external_bytes = 1024;
constexpr std::size_t page_bytes = 4096;  // so that a runtime can map each array

namespace field {
enum Model { ir = 1, producer = 2, graph = 7, opset_import = 8 };
enum Graph { node = 1, graph_name = 2, initializer = 5, input = 11, output = 12 };
enum Tensor {
  dims = 1,
  data_type = 2,
  name = 8,
  raw_data = 9,
  external_data = 13,
  data_location = 14
};
}  // namespace field

struct AttributeWriter {
  enum Field { name = 1, f = 2, i = 3, g = 6, ints = 8, type = 20 };
  enum Kind { float_kind = 1, int_kind = 2, graph_kind = 5, ints_kind = 7 };

  Kind operator()(float value) const { return out.add_float(f, value), float_kind; }
  Kind operator()(std::int64_t value) const { return out.add_int64(i, value), int_kind; }
  Kind operator()(const GraphProto* body) const {
    return out.add_message(g, body->bytes()), graph_kind;
  }
  Kind operator()(const Integers& values) const {
    for (const std::int64_t value : values) out.add_int64(ints, value);
    return ints_kind;
  }

  pbf_writer& out;
};

std::string encode_value_info(const std::string& name, Type element, const graph::Dims& shape) {
  enum Field {
    info_name = 1,
    info_type = 2,
    tensor_type = 1,
    element_type = 1,
    tensor_shape = 2,
    dim = 1,
    dim_value = 1,
    dim_param = 2
  };
  std::string dims;  // apart, since a message that is nested and empty would be left out
  for (const graph::Dim& size : shape) {
    pbf_writer all(dims);
    pbf_writer one(all, dim);
    size.is_fixed() ? one.add_uint64(dim_value, size.fixed())
                    : one.add_string(dim_param, size.text());
  }
  std::string bytes;
  {
    pbf_writer info(bytes);
    info.add_string(info_name, name);
    pbf_writer type(info, info_type);
    pbf_writer tensor(type, tensor_type);
    tensor.add_int64(element_type, element);
    tensor.add_message(tensor_shape, dims);
  }
  return bytes;
}

std::string describe_tensor(const std::string& name, Type type, const Shape& shape) {
  std::string bytes;
  pbf_writer tensor(bytes);
  for (const std::size_t size : shape) tensor.add_uint64(field::dims, size);
  tensor.add_int64(field::data_type, type);
  tensor.add_string(field::name, name);
  return bytes;
}

/// What comes before a field of so many bytes.
std::string announce(std::uint32_t number, std::size_t size) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, number << 3U | 2U);
  protozero::add_varint_to_buffer(&bytes, size);
  return bytes;
}

void add_pair(std::string& bytes, const std::string& key, const std::string& value) {
  pbf_writer tensor(bytes);
  pbf_writer pair(tensor, field::external_data);
  pair.add_string(1, key);
  pair.add_string(2, value);
}

/// An initializer, all but its elements.
struct Placed {
  std::string head;
  std::size_t size;
  std::optional<std::size_t> offset;  ///< in the external file
};

std::vector<Placed> place_weights(const std::vector<Weight>& weights, const std::string& external) {
  std::vector<Placed> placed;
  std::size_t end = 0;
  for (const auto& [name, constant] : weights) {
    const Shape shape = to_shape(constant.shape(), {});
    Placed& own = placed.emplace_back(
        Placed{describe_tensor(name, float32, shape), sizeof(float) * element_count(shape)});
    if (!external.empty() && own.size >= least_external_bytes) {
      own.offset = (end + page_bytes - 1) / page_bytes * page_bytes;
      end = *own.offset + own.size;
      add_pair(own.head, "location", external);
      add_pair(own.head, "offset", std::to_string(*own.offset));
      add_pair(own.head, "length", std::to_string(own.size));
      pbf_writer(own.head).add_int64(field::data_location, 1);
    } else {
      own.head += announce(field::raw_data, own.size);
    }
    own.head.insert(0, announce(field::initializer, own.head.size() + (own.offset ? 0 : own.size)));
  }
  return placed;
}

std::size_t size_within(const std::vector<Placed>& placed) {
  std::size_t size = 0;
  for (const Placed& own : placed) size += own.head.size() + (own.offset ? 0 : own.size);
  return size;
}

/// A file that appears whole or not at all.
struct Stream {
  explicit Stream(const std::filesystem::path& path)
      : file(path), out(file.draft(), std::ios::binary) {}

  void check() const {
    if (out.fail()) fail("{}: cannot be written; check the room on its disk", file.path().string());
  }
  void close() {
    out.close();
    check();
  }

  OutputFile file;
  std::ofstream out;
};

}  // namespace

GraphProto::GraphProto(const std::string& name) {
  pbf_writer(bytes_).add_string(field::graph_name, name);
}

void GraphProto::add_node(const char* op, const Names& inputs, const Names& outputs,
                          const std::vector<Attribute>& attributes) {
  enum Field { input = 1, output = 2, name = 3, op_type = 4, attribute = 5 };
  pbf_writer graph(bytes_);
  pbf_writer node(graph, field::node);
  for (const std::string& each : inputs) node.add_string(input, each);
  for (const std::string& each : outputs) node.add_string(output, each);
  node.add_string(name, outputs[0]);
  node.add_string(op_type, op);
  for (const Attribute& each : attributes) {
    pbf_writer out(node, attribute);
    out.add_string(AttributeWriter::name, each.name);
    out.add_int64(AttributeWriter::type, std::visit(AttributeWriter{out}, each.value));
  }
}

void GraphProto::add_input(const std::string& name, Type type, const graph::Dims& shape) {
  pbf_writer(bytes_).add_message(field::input, encode_value_info(name, type, shape));
}

void GraphProto::add_output(const std::string& name, const graph::Dims& shape) {
  pbf_writer(bytes_).add_message(field::output, encode_value_info(name, float32, shape));
}

void GraphProto::add_integers(const std::string& name, const Shape& shape, const Integers& values) {
  std::string tensor = describe_tensor(name, int64, shape);
  pbf_writer(tensor).add_bytes(field::raw_data, reinterpret_cast<const char*>(values.data()),
                               values.size() * sizeof(std::int64_t));
  pbf_writer(bytes_).add_message(field::initializer, tensor);
}

std::filesystem::path write_model(const std::filesystem::path& path, const GraphProto& graph,
                                  const std::vector<Weight>& weights, std::size_t most_bytes) {
  Stream model(path);
  std::optional<Stream> data;
  std::vector<Placed> placed = place_weights(weights, "");
  if (graph.bytes().size() + size_within(placed) > most_bytes) {
    data.emplace(path.string() + ".data");
    placed = place_weights(weights, data->file.path().filename());
  }

  std::string head;
  {
    pbf_writer out(head);
    out.add_int64(field::ir, ir_version);
    out.add_string(field::producer, "motoric");
    pbf_writer(out, field::opset_import).add_int64(2, opset);
  }
  model.out << head << announce(field::graph, graph.bytes().size() + size_within(placed))
            << graph.bytes();
  graph::Values constants;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const auto& [tensor, size, offset] = placed[i];
    model.out << tensor;
    Stream& home = offset && data ? *data : model;
    if (offset) home.out.seekp(static_cast<std::streamoff>(*offset));
    const graph::Tensor values = evaluate_constant(constants.emplace_back(weights[i].constant));
    home.out.write(reinterpret_cast<const char*>(values->bytes().data()),
                   static_cast<std::streamsize>(size));
    home.check();
  }
  graph::vouch_for(constants);
  model.close();
  if (data) {
    data->close();
    data->file.commit();
  }
  model.file.commit();
  return data ? data->file.path() : std::filesystem::path();
}

}  // namespace motoric::onnx
