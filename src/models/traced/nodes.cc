#include "models/traced/nodes.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "graph/ops.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"
#include "graph/primitives/source.h"
#include "graph/primitives/window.h"

namespace motoric::models::traced {
namespace {

using graph::Dim;
using graph::Dims;
using graph::Value;
using graph::Values;

constexpr std::size_t max_nodes = 200'000;  // those of loops' bodies counted for each loop
constexpr std::size_t max_operands = 8192;
constexpr std::size_t max_loops = 1024;
constexpr std::size_t max_loop_depth = 8;

class NodeReader {
 public:
  explicit NodeReader(const Surroundings& surroundings) : given_(surroundings) {}

  Values read_all(const Item& nodes) && {
    for (const Item& node : nodes.items(max_nodes)) {
      values_.push_back(read(node));
      if (values_.back()) check_size(node, values_.back().shape(), given_.most_elements);
    }
    return std::move(values_);
  }

 private:
  struct LoopCost {
    std::size_t depth = 1;
    std::size_t nodes = 0;
    std::size_t turns = 1;
  };

  /// A primitive's own refusal, with the place added.
  template <class Build>
  static auto placed(const Item& node, const Build& build) try {
    return build();
  } catch (const Error& error) {
    node.refuse(fmt::format("cannot be built: {}", error.what()));
  }

  template <class P>
  static Value add(const Item& node, P primitive, const Values& operands) {
    return placed(node, [&] { return graph::apply(std::move(primitive), operands); });
  }

  void check_size(const Item& node, const Dims& shape, std::size_t most) const {
    const Dim size = placed(node, [&] { return product(shape); });
    const Dim own = size.is_fixed() ? size : size.divided_by(given_.batch.value()).value();
    if (!own.is_fixed()) node.refuse("has the batch on two axes");
    if (own.fixed() > most || shape.size() > max_axes)
      node.refuse(fmt::format("is too large, at {}", format_dims(shape)));
  }

  Values operands(const Item& node, std::size_t least, std::size_t most) const {
    Values found;
    for (const Item& input : node["inputs"].items(most)) {
      found.push_back(values_[input.index(values_.size())]);
      if (!found.back()) input.refuse("is a scan, and not one of its results");
    }
    if (found.size() < least) node.refuse("has too few inputs");
    return found;
  }

  /// The last `fixed_axes` of each must be there, and not be the batch.
  Values operands_of(const Item& node, std::size_t count, std::size_t fixed_axes = 0) const {
    const Values found = operands(node, count, count);
    for (const Value& x : found) require_fixed(node, x, fixed_axes);
    return found;
  }

  static void require_fixed(const Item& node, const Value& x, std::size_t axes) {
    if (x.shape().size() < axes || !std::all_of(x.shape().end() - static_cast<std::ptrdiff_t>(axes),
                                                x.shape().end(), std::mem_fn(&Dim::is_fixed))) {
      node.refuse(
          fmt::format("needs {} fixed axes at the end of {}", axes, format_dims(x.shape())));
    }
  }

  Value read(const Item& node) {
    const std::string& op = node["op"].text();
    if (const std::optional<graph::Op> found = graph::find_op(op))
      return add(node, graph::Elementwise(*found), operands_of(node, arity(*found)));
    if (op == "scan") return read_scan(node);
    for (const auto reader : {&NodeReader::read_source, &NodeReader::read_rearrangement,
                              &NodeReader::read_product, &NodeReader::read_reduction}) {
      if (Value value = (this->*reader)(op, node)) return value;
    }
    node["op"].refuse(fmt::format("is '{}', which is no operation", op));
  }

  Value read_source(const std::string& op, const Item& node) const {
    if (op == "parameter") return graph::parameter(read_dims(node["shape"], given_.batch));
    if (op == "weight") {
      const Value& weight = given_.weights[node["index"].index(given_.weights.size())];
      if (product(weight.shape()) == 0) node.refuse("is a weight with no elements");
      return weight;
    }
    if (op == "input") {
      const auto found = given_.inputs.find(node["name"].text());
      if (found == given_.inputs.end()) node["name"].refuse("is none of the inputs");
      return found->second;
    }
    if (op == "constant") {
      const Array array = node.array();
      if (array.size() == 0) node.refuse("has no elements");
      return graph::constant(array.shape(), {array.floats().begin(), array.floats().end()});
    }
    if (op != "result") return {};
    const std::vector<Item> inputs = node["inputs"].items(1);
    const auto scan = scans_.find(inputs.empty() ? max_nodes : inputs[0].index(values_.size()));
    if (scan == scans_.end()) node.refuse("is the result of no scan");
    return scan->second[node["index"].index(scan->second.size())];
  }

  Value read_rearrangement(const std::string& op, const Item& node) const {
    const auto axis_of = [&](const Value& x) { return node["axis"].index(x.shape().size()); };
    if (op == "reshape")
      return add(node, graph::Reshape(read_dims(node["shape"], given_.batch)),
                 operands_of(node, 1));
    if (op == "broadcast")
      return add(node, graph::Broadcast(read_dims(node["shape"], given_.batch)),
                 operands_of(node, 1));
    if (op == "transpose") {
      const Values x = operands_of(node, 1);
      const std::size_t rank = x[0].shape().size();
      std::vector<std::size_t> order;
      for (const Item& axis : node["order"].items(rank)) {
        if (std::ranges::count(order, axis.index(rank)) == 0) order.push_back(axis.index(rank));
      }
      if (order.size() != rank) node["order"].refuse("does not name each axis once");
      return add(node, graph::Transpose(order), x);
    }
    if (op == "slice") {
      const Values x = operands_of(node, 1);
      return add(node,
                 graph::Slice(axis_of(x[0]), node["begin"].index(max_elements),
                              node["end"].count(1, max_elements)),
                 x);
    }
    if (op == "concatenate") {
      const Values parts = operands(node, 1, max_operands);
      return add(node, graph::Concatenate(axis_of(parts[0])), parts);
    }
    if (op != "take") return {};
    const Values x = operands_of(node, 2);
    const auto axis = static_cast<int>(axis_of(x[0]));
    return placed(node, [&] { return take(x[0], x[1], axis); });
  }

  std::vector<graph::Slide> read_slides(const Item& node, const Value& x) const {
    constexpr std::size_t most = 1 << 14;
    std::vector<graph::Slide> slides;
    for (const Item& slide : node["slides"].items(2)) {
      const std::vector<Item> parts = slide.items(4);
      if (parts.size() != 4) slide.refuse("is not [size, stride, before, after]");
      slides.push_back({parts[0].count(1, most), parts[1].count(1, most), parts[2].index(most),
                        parts[3].index(most)});
    }
    require_fixed(node, x, slides.size() + 1);
    const std::optional<Dims> windows =
        placed(node, [&] { return graph::windows_shape(x.shape(), slides); });
    if (!windows) node["slides"].refuse("do not fit the input");
    check_size(node, *windows, 16 * given_.most_elements);
    return slides;
  }

  Value read_product(const std::string& op, const Item& node) const {
    if (op == "stacked_products")
      return add(node, graph::StackedProducts(), operands_of(node, 2, 2));
    if (op == "matmul" || op == "convolve") {
      const Values x = operands_of(node, 2, 1);
      graph::MatMul product;
      if (op == "convolve") product.slides = read_slides(node, x[0]);
      return add(node, product, x);
    }
    if (op != "attention") return {};
    const Values x = operands(node, 3, 4);
    for (const Value& each : std::span(x).first(3)) {
      if (each.shape().size() != 4) node.refuse("takes [groups, tokens, heads, size]");
      require_fixed(node, each, 3);
    }
    graph::Attention attention;
    attention.has_mask = x.size() == 4;
    if (node["causal"].flag()) attention.causal_position = 0;
    return add(node, attention, x);
  }

  Value read_reduction(const std::string& op, const Item& node) const {
    if (op == "sum") return sum(operands_of(node, 1, 1)[0], -1);
    if (op == "max") return max(operands_of(node, 1, 1)[0]);
    if (op == "top_k") {
      const Values x = operands_of(node, 1, 1);
      const std::size_t k = node["k"].count(1, x[0].dim(-1).fixed());
      return placed(node, [&] { return top_k(x[0], k); });
    }
    if (op == "max_pool") {
      const Values x = operands_of(node, 1);
      return add(node, graph::MaxPool(read_slides(node, x[0])), x);
    }
    if (op != "layer_norm") return {};
    const Values x = operands_of(node, 3, 1);
    const double epsilon = node["epsilon"].number(0, 1e30);
    return placed(node, [&] { return layer_norm(x[0], x[1], x[2], epsilon); });
  }

  /// Its inputs are the carry and the sequences, a parameter for each, and the body's results.
  Value read_scan(const Item& node) {
    if (scans_.size() == max_loops) node.refuse(fmt::format("is one loop more than {}", max_loops));
    const std::size_t carries = node["carries"].index(max_operands);
    const std::size_t count = carries + node["sequences"].count(1, max_operands);
    const Values all = operands(node, 2 * count + std::max<std::size_t>(carries, 1), max_operands);
    const auto part = [&](std::size_t begin, std::size_t end) {
      return Values(all.data() + begin, all.data() + end);
    };
    for (std::size_t i = 0; i < count; ++i) {
      const Dims& shape = all[i].shape();
      if (i >= carries && (shape.empty() || !shape[0].is_fixed()))
        node.refuse("has a sequence of no fixed length");
      const Value& parameter = all[count + i];
      const bool is_input = std::ranges::any_of(
          given_.inputs, [&](const auto& input) { return input.second == parameter; });
      if (parameter.node->as<graph::Parameter>() == nullptr || is_input ||
          !bound_.insert(parameter.node.get()).second)
        node.refuse("needs parameters of its own");
      if (parameter.shape() != (i < carries ? shape : without_axis(shape, 0)))
        node.refuse("has a parameter that does not fit its operand");
    }
    const auto direction =
        node["backwards"].flag() ? graph::Direction::backwards : graph::Direction::forwards;
    const graph::Function body{part(count, 2 * count), part(2 * count, all.size())};
    Values& results = scans_[values_.size()] =
        placed(node, [&] { return scan(part(0, carries), part(carries, count), body, direction); });
    for (const Value& result : results) check_size(node, result.shape(), given_.most_elements);
    check_cost(node, *results[0].node);
    return {};
  }

  void check_cost(const Item& item, const graph::Node& node) {
    const auto& loop = *node.as<graph::Scan>();
    LoopCost cost;
    for (const auto& inner : graph::runtime_nodes(loop.body)) {
      ++cost.nodes;
      if (inner->as<graph::Scan>() == nullptr) continue;
      const LoopCost& own = costs_.at(inner->primitive);
      cost = {std::max(cost.depth, own.depth + 1), cost.nodes + own.nodes,
              std::max(cost.turns, own.turns)};
    }
    cost.turns *= node.inputs[loop.carries].dim(0).fixed();
    if (cost.depth > max_loop_depth || cost.nodes > max_nodes || cost.turns > given_.most_turns) {
      item.refuse(fmt::format(
          "has loops more than {} deep, of more than {} nodes, or of more than {} turns in all",
          max_loop_depth, format_count(max_nodes), format_count(given_.most_turns)));
    }
    costs_[node.primitive] = cost;
  }

  const Surroundings& given_;
  Values values_;
  std::map<std::size_t, Values> scans_;  ///< their results, by their numbers
  std::unordered_set<const graph::Node*> bound_;
  std::map<std::shared_ptr<const graph::Primitive>, LoopCost> costs_;
};

}  // namespace

Dims read_dims(const Item& shape, const std::optional<Dim>& batch) {
  Dims dims;
  for (const Item& size : shape.items(max_axes)) {
    if (!size.is_text()) {
      dims.emplace_back(size.count(1, max_elements));
      continue;
    }
    const std::vector<std::string_view> factors = split(size.text(), '*');
    const std::uint64_t multiple = factors.size() == 2 ? parse_digits(factors[0]).value_or(0) : 1;
    if (factors.empty() || factors.size() > 2 || factors.back() != "batch" || multiple == 0 ||
        multiple > max_elements)
      size.refuse("is neither a number nor a multiple of the batch");
    if (!batch) size.refuse("has the batch, which no input has");
    dims.push_back(multiple * *batch);
  }
  return dims;
}

Values read_nodes(const Item& nodes, const Surroundings& surroundings) {
  return NodeReader(surroundings).read_all(nodes);
}

}  // namespace motoric::models::traced
