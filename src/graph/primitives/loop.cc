#include "graph/primitives/loop.h"

#include <algorithm>
#include <unordered_set>

#include "graph/evaluate.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

Dim tile() { return Dim::named(tile_axis, "tile"); }

bool is_tiled(const Dims& shape) { return product(shape).depends_on(tile_axis); }

Values append(Values values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
  return values;
}

/// Makes `body` a closed function. Each value that it needs but that does not depend on its
/// parameters becomes one more parameter, and is returned, to be computed outside. Constants stay.
Values hoist_invariants(Function& body, bool tiles_vary) {
  std::unordered_set<const Node*> varying;
  for (const Value& own : body.parameters) varying.insert(own.node.get());
  const auto varies = [&](const Value& value) { return varying.contains(value.node.get()); };

  Values invariants;
  Rewriter closed;
  const auto capture = [&](const Values& values) {
    for (const Value& value : values) {
      if (varies(value) || value.node->is_constant || closed[value] != value) continue;
      invariants.push_back(value);
      body.parameters.push_back(parameter(value.shape()));
      closed.replace(value, body.parameters.back());
    }
  };
  for (const auto& node : runtime_nodes(body)) {
    if (std::ranges::none_of(node->inputs, varies) && !(tiles_vary && is_tiled(node->shapes[0])))
      continue;
    varying.insert(node.get());
    capture(node->inputs);
    closed.carry_over(node);
  }
  capture(body.results);
  body.results = closed[body.results];
  return invariants;
}

Values apply_map(const Values& items, bool skips,
                 const std::function<Values(const Values&)>& body) {
  Function function;
  for (const Value& all : items)
    function.parameters.push_back(parameter(with_axis(all.shape(), 0, tile())));
  function.results = body(function.parameters);
  const Values inputs = append(items, hoist_invariants(function, true));
  return apply(Map({}, items.size(), skips).with_body(function), inputs);
}

void repeat_over_skipped(std::span<const float> wanted, std::span<float> rows) {
  const std::size_t size = rows.size() / wanted.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (wanted[i / size] == 0) rows[i] = i < size ? 0 : rows[i - size];
  }
}

}  // namespace

Values Loop::apply_again(const Values& inputs, Substitution substitution) const {
  Function function;
  for (const Value& old : body.parameters) {
    function.parameters.push_back(parameter(graph::resized(old.shape(), substitution.sizes)));
    substitution.values[old] = function.parameters.back();
  }
  function.results = substitution(body.results);
  const Values hoisted = hoist_invariants(function, dynamic_cast<const Map*>(this) != nullptr);
  return apply(with_body(function), append(inputs, hoisted));
}

std::vector<Dims> Scan::infer(const Values& inputs) const {
  require(sequences > 0, inputs, "there is no sequence to give its length");
  const Dim& length = inputs[carries].dim(0);
  for (std::size_t i = carries; i < carries + sequences; ++i) {
    require(inputs[i].dim(0) == length, inputs, "the sequences differ in length");
  }
  std::vector<Dims> shapes;
  for (std::size_t i = 0; i < body.results.size(); ++i) {
    Dims& shape = shapes.emplace_back(body.results[i].shape());
    if (i >= carries) shape.insert(shape.begin(), length);
    require(i >= carries || shape == inputs[i].shape(), inputs, "the carry changes shape");
  }
  return shapes;
}

void Scan::reference(const Call& call) const {
  std::vector<Tensor> arguments(call.inputs.begin(), call.inputs.end());
  const std::size_t turns = call.inputs[carries]->shape()[0];
  for (std::size_t turn = 0; turn < turns; ++turn) {
    const std::size_t at = direction == Direction::forwards ? turn : turns - 1 - turn;
    for (std::size_t i = carries; i < carries + sequences; ++i) {
      const Shape shape = to_shape(body.parameters[i].shape(), call.sizes);
      const std::size_t size = element_count(shape);
      arguments[i] =
          std::make_shared<Array>(Array::from_floats(shape, call.in(i).subspan(at * size, size)));
    }
    const std::vector<Tensor> results = evaluate(body, arguments, call.sizes);
    std::copy_n(results.begin(), carries, arguments.begin());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::size_t offset = i < carries ? 0 : at * results[i]->size();
      std::ranges::copy(results[i]->floats(), call.out(i).data() + offset);
    }
  }
}

std::shared_ptr<const Primitive> Scan::with_body(Function equivalent) const {
  return std::make_shared<Scan>(std::move(equivalent), carries, sequences, direction);
}

std::vector<Dims> Map::infer(const Values& inputs) const {
  require(sequences > 0, inputs, "there are no items");
  require(!skips || (inputs[0].shape().size() == 1 && inputs[0].dim(0).is_fixed()), inputs,
          "it takes a flag for each of a fixed number of items");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require(i >= sequences || inputs[i].dim(0) == inputs[0].dim(0), inputs, "the counts differ");
    require(!is_tiled(inputs[i].shape()), inputs, "it lies inside another map");
  }
  std::vector<Dims> shapes;
  for (const Value& result : body.results) {
    require(result.dim(0) == tile(), inputs, "a result has not one row for each item");
    shapes.push_back(with_axis(result.shape(), 0, inputs[0].dim(0)));
  }
  return shapes;
}

void Map::reference(const Call& call) const {
  Sizes sizes = call.sizes;
  sizes[tile_axis] = call.inputs[0]->shape()[0];
  const std::vector<Tensor> results = evaluate(body, call.inputs, sizes);
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::ranges::copy(results[i]->floats(), call.out(i).begin());
    if (skips) repeat_over_skipped(call.in(0), call.out(i));
  }
}

// The body is run once more, on all the items at once, since a tile's values are not kept.
Values Map::gradient(const Backward& backward) const {
  if (skips) return Primitive::gradient(backward);
  // Values of their own stand for the inputs, of which one may depend on another.
  Values inputs;
  Values sources;
  for (std::size_t i = 0; i < backward.wanted.size(); ++i) {
    inputs.push_back(stop_gradient(backward.x(i)));
    sources.push_back(backward.wanted[i] ? inputs.back() : Value());
  }
  return pull_back(call(body, inputs), backward.cotangents, sources);
}

std::shared_ptr<const Primitive> Map::with_body(Function equivalent) const {
  return std::make_shared<Map>(std::move(equivalent), sequences, skips);
}

Values scan(const Values& carry, const Values& sequences, Function body, Direction direction) {
  const Values inputs = append(append(carry, sequences), hoist_invariants(body, false));
  return apply(Scan({}, carry.size(), sequences.size(), direction).with_body(body), inputs);
}

Scanned scan(const Values& carry, const Values& sequences,
             const std::function<Scanned(const Values& carry, const Values& elements)>& body,
             Direction direction) {
  Values carried;
  Values elements;
  for (const Value& value : carry) carried.push_back(parameter(value.shape()));
  for (const Value& value : sequences)
    elements.push_back(parameter(without_axis(value.shape(), 0)));
  const Scanned turn = body(carried, elements);

  const Values outputs =
      scan(carry, sequences, Function{append(carried, elements), append(turn.carry, turn.outputs)},
           direction);
  const auto split = outputs.begin() + static_cast<std::ptrdiff_t>(carry.size());
  return {{outputs.begin(), split}, {split, outputs.end()}};
}

Values map(const Values& items, const std::function<Values(const Values& some)>& body) {
  return apply_map(items, false, body);
}

Values map_where(const Value& wanted, const Values& items,
                 const std::function<Values(const Values& some)>& body) {
  return apply_map(append({wanted}, items), true,
                   [&](const Values& some) { return body({some.begin() + 1, some.end()}); });
}

}  // namespace motoric::graph
