#include "onnx/translator.h"

#include <algorithm>
#include <numbers>

#include "core/error.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/select.h"
#include "graph/primitives/source.h"
#include "graph/primitives/window.h"
#include "onnx/expand.h"

namespace motoric::onnx {
namespace {

using namespace graph;

std::int64_t signed_of(std::size_t value) { return static_cast<std::int64_t>(value); }

/// Those whose default attributes are ours.
const char* operator_for(Op op) {
  static const std::map<Op, const char*> operators{{Op::abs, "Abs"},
                                                   {Op::sqrt, "Sqrt"},
                                                   {Op::exp, "Exp"},
                                                   {Op::log, "Log"},
                                                   {Op::sin, "Sin"},
                                                   {Op::cos, "Cos"},
                                                   {Op::erf, "Erf"},
                                                   {Op::floor, "Floor"},
                                                   {Op::round, "Round"},
                                                   {Op::tanh, "Tanh"},
                                                   {Op::sigmoid, "Sigmoid"},
                                                   {Op::relu, "Relu"},
                                                   {Op::leaky_relu, "LeakyRelu"},
                                                   {Op::elu, "Elu"},
                                                   {Op::selu, "Selu"},
                                                   {Op::softplus, "Softplus"},
                                                   {Op::add, "Add"},
                                                   {Op::subtract, "Sub"},
                                                   {Op::multiply, "Mul"},
                                                   {Op::divide, "Div"},
                                                   {Op::maximum, "Max"},
                                                   {Op::minimum, "Min"},
                                                   {Op::power, "Pow"}};
  if (!operators.contains(op)) fail("{} has no translation to ONNX", Elementwise(op).name());
  return operators.at(op);
}

/// Moves the last axis to the second place, or back.
Value channels_first(const Value& x, bool back = false) {
  std::vector<std::size_t> order(x.shape().size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::rotate(order.begin() + 1, back ? order.begin() + 2 : order.end() - 1, order.end());
  return graph::apply(Transpose(order), {x});
}

}  // namespace

std::string Module::new_name(std::string_view hint) {
  return fmt::format("/{}/{}", ++count_, hint);
}

std::string Module::add(const char* op, const Names& inputs,
                        const std::vector<Attribute>& attributes) {
  std::string name = new_name(op);
  main.add_node(op, inputs, {name}, attributes);
  return name;
}

std::string Module::integers(const Integers& values) {
  std::string text;
  for (const std::int64_t value : values) text += fmt::format("{},", value);
  std::string& name = known_[text];
  if (name.empty()) main.add_integers(name = new_name("integers"), {values.size()}, values);
  return name;
}

std::string Module::integer(std::int64_t value) {
  std::string& name = known_[std::to_string(value)];
  if (name.empty()) main.add_integers(name = new_name("integer"), {}, {value});
  return name;
}

std::string Module::shape(const Dims& dims) {
  Sizes ones;
  ones.fill(1);
  if (product(dims).is_fixed()) {
    const Shape sizes = to_shape(dims, ones);
    return integers({sizes.begin(), sizes.end()});
  }
  std::string& name = known_[format_dims(dims)];
  if (!name.empty()) return name;
  Names sizes;
  for (Dim dim : dims) {
    std::string& size = sizes.emplace_back(integers({signed_of(dim(ones))}));
    for (const auto& [index, length] : axes_) {
      for (; dim.depends_on(index); dim = dim.divided_by(Dim::named(index, "")).value())
        size = add("Mul", {size, length});
    }
    if (!dim.is_fixed()) fail("no input gives the size of the axis {}", dim.text());
  }
  return name = add("Concat", sizes, {{"axis", 0}});
}

void Module::find_axis(std::size_t index, const std::string& input, std::size_t axis) {
  if (!axes_.contains(index))
    axes_[index] = add("Gather", {add("Shape", {input}), integers({signed_of(axis)})});
}

std::string Module::weight(const Value& constant) {
  std::string& name = constants_[constant];
  if (name.empty()) {
    const auto* const source = constant.node->as<Constant>();
    name = new_name(source != nullptr && !source->label.empty() ? source->label : "constant");
    weights.push_back({name, constant});
  }
  return name;
}

Value Module::kernel(const Value& matrix, const std::vector<Slide>& slides) {
  Shape window;
  for (const Slide& slide : slides) window.push_back(slide.size);
  Value& known = kernels_[matrix][window];
  if (known) return known;
  Dims shape = to_dims(window);
  shape.insert(shape.begin(), matrix.dim(1));
  shape.push_back(matrix.dim(0).divided_by(element_count(window)).value());
  return known = channels_first(reshape(swap_axes(matrix, 0, 1), shape));
}

std::string Translator::add(const char* op, const Names& inputs,
                            const std::vector<Attribute>& attributes) {
  std::string name = module_.new_name(op);
  graph_.add_node(op, inputs, {name}, attributes);
  return name;
}

std::string Translator::operator()(const Value& value) {
  if (value.node->is_constant) return module_.weight(value);
  // Transposes wait for their users, so that several in a row become one.
  const auto is_known = [&](const Node& node) { return node.is_constant || done_.contains(&node); };
  for (const auto& node : sort_nodes({value}, is_known)) {
    if (is_known(*node) || (node->as<Transpose>() != nullptr && node != value.node)) continue;
    const Names names = translate(*node);
    for (std::size_t i = 0; i < names.size(); ++i) bind({node, i}, names[i]);
  }
  return names_.at(value);
}

void Translator::bind(const Value& value, std::string name) {
  names_[value] = std::move(name);
  done_.insert(value.node.get());
}

Names Translator::names_of(const Values& values) {
  Names names;
  for (const Value& value : values) names.push_back((*this)(value));
  return names;
}

Value Translator::opaque(std::string name, const Dims& shape) {
  Value value = parameter(shape);
  bind(value, std::move(name));
  return value;
}

std::string Translator::cast(const std::string& name, Type type) {
  return add("Cast", {name}, {{"to", std::int64_t{type}}});
}

Names Translator::translate(const Node& node) {
  if (const Values simpler = expand(node); !simpler.empty()) return names_of(simpler);
  const Values& inputs = node.inputs;
  if (const auto* operation = node.as<Elementwise>())
    return {translate_elementwise(operation->op, inputs)};
  if (const auto* loop = node.as<Scan>()) return translate_scan(*loop, inputs);
  if (node.as<View>() != nullptr) return {translate_view(node)};
  if (const auto* join = node.as<Concatenate>())
    return {add("Concat", names_of(inputs), {{"axis", signed_of(join->axis)}})};
  if (node.as<Sum>() != nullptr)
    return {add("ReduceSum", {(*this)(inputs[0]), module_.integers({-1})}, {{"keepdims", 0}})};
  if (node.as<Max>() != nullptr)
    return {add("ReduceMax", names_of(inputs), {{"axes", Integers{-1}}, {"keepdims", 0}})};
  if (const auto* norm = node.as<LayerNorm>())
    return {add("LayerNormalization", names_of(inputs),
                {{"epsilon", static_cast<float>(norm->epsilon)}})};
  if (const auto* pool = node.as<MaxPool>())
    return {translate_window("MaxPool", node, pool->slides)};
  std::string name = translate_product(node);
  if (name.empty()) name = translate_selection(node);
  if (name.empty()) fail("ONNX has no operator for {}", node.primitive->name());
  return {name};
}

std::string Translator::translate_elementwise(Op op, const Values& inputs) {
  const Names x = names_of(inputs);
  if (op == Op::greater) return cast(add("Greater", x), float32);
  if (op == Op::is_nan) return cast(add("IsNaN", x), float32);
  if (op == Op::select) return add("Where", {cast(x[0], boolean), x[1], x[2]});
  if (op == Op::remainder) return add("Mod", x, {{"fmod", 1}});
  if (op != Op::atan2) return add(operator_for(op), x);
  const Value& up = inputs[0];
  const Value& across = inputs[1];
  const auto has_sign = [](const Value& v) { return greater(0, minimum(v, 1 / v)); };  // −0 too
  const Value slope = where(up, abs(up / across), scalar(0));
  const Value acute = opaque(add("Atan", {(*this)(slope)}), slope.shape());
  return (*this)(where(has_sign(across), std::numbers::pi - acute, acute) * (1 - 2 * has_sign(up)));
}

std::string Translator::translate_view(const Node& node) {
  if (const auto* turn = node.as<Transpose>()) {
    Integers order(turn->order.begin(), turn->order.end());
    Value x = node.inputs[0];
    for (; (turn = x.node->as<Transpose>()) != nullptr; x = Value(x.node->inputs[0])) {
      for (std::int64_t& axis : order) axis = signed_of(turn->order[axis]);
    }
    return std::ranges::is_sorted(order) ? (*this)(x)
                                         : add("Transpose", {(*this)(x)}, {{"perm", order}});
  }
  std::string x = (*this)(node.inputs[0]);
  if (node.as<Reshape>() != nullptr) return add("Reshape", {x, module_.shape(node.shapes[0])});
  if (node.as<Broadcast>() != nullptr) return add("Expand", {x, module_.shape(node.shapes[0])});
  const auto* const cut = node.as<Slice>();
  if (cut == nullptr) return x;  // a stop of the gradient
  const auto list = [&](std::size_t value) { return module_.integers({signed_of(value)}); };
  return add("Slice", {x, list(cut->begin), list(cut->end), list(cut->axis)});
}

std::string Translator::translate_window(const char* op, const Node& node,
                                         const std::vector<Slide>& slides) {
  const auto as_images = [&](const Dims& shape) {
    const auto spatial = shape.end() - 1 - signed_of(slides.size());
    Dims images(spatial, shape.end());
    images.insert(images.begin(), product({shape.begin(), spatial}));
    return images;
  };
  Integers sizes;
  Integers strides;
  Integers pads(2 * slides.size());
  for (const Slide& slide : slides) {
    pads[sizes.size()] = signed_of(slide.before);
    pads[sizes.size() + slides.size()] = signed_of(slide.after);
    sizes.push_back(signed_of(slide.size));
    strides.push_back(signed_of(slide.stride));
  }
  Values inputs{channels_first(reshape(node.inputs[0], as_images(node.inputs[0].shape())))};
  if (node.inputs.size() > 1) inputs.push_back(module_.kernel(node.inputs[1], slides));
  const std::string name =
      add(op, names_of(inputs), {{"kernel_shape", sizes}, {"strides", strides}, {"pads", pads}});
  const Value result = opaque(name, channels_first(parameter(as_images(node.shapes[0]))).shape());
  return (*this)(reshape(channels_first(result, true), node.shapes[0]));
}

std::string Translator::translate_product(const Node& node) {
  const Values& inputs = node.inputs;
  if (const auto* product = node.as<MatMul>())
    return product->slides.empty() ? add("MatMul", names_of(inputs))
                                   : translate_window("Conv", node, product->slides);
  if (node.as<StackedProducts>() != nullptr)
    return add("MatMul", names_of({swap_axes(inputs[0], -1, -2), inputs[1]}));
  const auto* const attention = node.as<Attention>();
  if (attention == nullptr) return "";
  return (*this)(expand_attention(*attention, inputs, [&](const Value& logits) {
    return opaque(add("Softmax", {(*this)(logits)}), logits.shape());
  }));
}

std::string Translator::translate_selection(const Node& node) {
  const Values& inputs = node.inputs;
  if (node.as<Iota>() != nullptr) {
    const std::string count = add("Squeeze", {module_.shape(node.shapes[0])});
    return cast(add("Range", {module_.integer(0), count, module_.integer(1)}), float32);
  }
  if (const auto* best = node.as<TopK>()) {
    const Names results{module_.new_name("TopK"), module_.new_name("indices")};
    graph_.add_node("TopK", {(*this)(inputs[0]), module_.integers({signed_of(best->count)})},
                    results);
    return cast(results[1], float32);
  }
  const auto* const pick = node.as<Take>();
  if (pick == nullptr) return "";
  const bool is_one_list = inputs[1].shape().size() == 1;
  const Names x = names_of({inputs[0], is_one_list ? inputs[1] : expand_dims(inputs[1], -1)});
  return add(is_one_list ? "Gather" : "GatherND", {x[0], cast(x[1], int64)},
             {{is_one_list ? "axis" : "batch_dims", signed_of(pick->axis)}});
}

Names Translator::translate_scan(const Scan& scan, const Values& inputs) {
  Names operands = names_of(inputs);
  const std::size_t moving = scan.carries + scan.sequences;
  GraphProto body(module_.new_name("body"));
  Translator inner(module_, body);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // A body sees the names around it, so what all turns share is not passed.
    const std::string name = i < moving ? module_.new_name("parameter") : operands[i];
    if (i < moving) body.add_input(name, float32, scan.body.parameters[i].shape());
    inner.bind(scan.body.parameters[i], name);
  }
  Names results;
  for (const Value& result : scan.body.results) {
    body.add_output(inner.add("Identity", {inner(result)}), result.shape());
    results.push_back(module_.new_name("Scan"));
  }
  std::vector<Attribute> attributes{{"body", &body},
                                    {"num_scan_inputs", signed_of(scan.sequences)}};
  if (scan.direction == Direction::backwards) {
    attributes.push_back({"scan_input_directions", Integers(scan.sequences, 1)});
    if (const std::size_t stacked = results.size() - scan.carries; stacked > 0)
      attributes.push_back({"scan_output_directions", Integers(stacked, 1)});
  }
  operands.resize(moving);
  graph_.add_node("Scan", operands, results, attributes);
  return results;
}

}  // namespace motoric::onnx
