#include "graph/primitives/rearrange.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "graph/ops.h"

namespace motoric::graph {

Array gather(const Array& source, const Layout& layout, const Sizes& sizes) {
  Array result(DType::float32, to_shape(layout.shape, sizes));
  const kernels::Strided view = layout.merged().locate(source.floats().data(), sizes);
  kernels::Cursor(view, 0).read(result.floats().data(), result.size());
  return result;
}

std::vector<Dims> View::infer(const Values& inputs) const {
  const std::optional<Layout> layout = view(Layout::dense(inputs[0].shape()));
  require(layout.has_value(), inputs, "the shape does not allow it");
  return {layout->shape};
}

void View::reference(const Call& call) const {
  const Layout layout = view(Layout::dense(call.node.inputs[0].shape())).value();
  call.outputs[0] = gather(*call.inputs[0], layout, call.sizes);
}

std::optional<Layout> Reshape::view(const Layout& input) const {
  if (product(shape) != product(input.shape)) return std::nullopt;
  return input.reshaped(shape);
}

Values Reshape::gradient(const Backward& backward) const {
  return {reshape(backward.dy(), backward.x().shape())};
}

std::shared_ptr<const Primitive> Reshape::resized(const Resizing& sizes) const {
  return std::make_shared<Reshape>(graph::resized(shape, sizes));
}

std::optional<Layout> Broadcast::view(const Layout& input) const {
  const auto spreads = [](const Dim& from, const Dim& to) { return from == to || from == 1; };
  const bool fits = input.shape.size() <= shape.size() &&
                    std::equal(input.shape.rbegin(), input.shape.rend(), shape.rbegin(), spreads);
  return fits ? std::optional(input.broadcast(shape)) : std::nullopt;
}

Values Broadcast::gradient(const Backward& backward) const {
  return {sum_to(backward.dy(), backward.x().shape())};
}

std::shared_ptr<const Primitive> Broadcast::resized(const Resizing& sizes) const {
  return std::make_shared<Broadcast>(graph::resized(shape, sizes));
}

std::optional<Layout> Transpose::view(const Layout& input) const {
  Layout output{.offset = input.offset};
  for (const std::size_t axis : order) {
    output.shape.push_back(input.shape[axis]);
    output.strides.push_back(input.strides[axis]);
  }
  return output;
}

Values Transpose::gradient(const Backward& backward) const {
  std::vector<std::size_t> inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  return {apply(Transpose(std::move(inverse)), {backward.dy()})};
}

std::string Slice::name() const { return fmt::format("slice {}:{} on axis {}", begin, end, axis); }

std::optional<Layout> Slice::view(const Layout& input) const {
  if (begin >= end || end > input.shape[axis].fixed()) return std::nullopt;
  Layout output = input;
  output.shape[axis] = end - begin;
  if (begin > 0) output.offset.push_back(input.strides[axis] * begin);
  return output;
}

Values Slice::gradient(const Backward& backward) const {
  const Dims& shape = backward.x().shape();
  const auto along = static_cast<int>(axis);
  Values parts;
  if (begin > 0) parts.push_back(zeros(with_axis(shape, along, begin)));
  parts.push_back(backward.dy());
  if (shape[axis] != end)
    parts.push_back(zeros(with_axis(shape, along, shape[axis].fixed() - end)));
  return {concatenate(parts, along)};
}

std::vector<Dims> Concatenate::infer(const Values& inputs) const {
  Dims shape = inputs[0].shape();
  std::size_t length = 0;
  for (const Value& input : inputs) {
    require(input.shape().size() == shape.size(), inputs, "the ranks differ");
    shape[axis] = input.shape()[axis];
    require(input.shape() == shape, inputs, "the other axes differ");
    length += shape[axis].fixed();
  }
  shape[axis] = length;
  return {shape};
}

void Concatenate::reference(const Call& call) const {
  const Shape& shape = call.outputs[0].shape();
  const std::size_t outer = element_count({shape.begin(), shape.begin() + axis});
  float* out = call.out().data();
  for (std::size_t row = 0; row < outer; ++row) {
    for (const Tensor& part : call.inputs) {
      const std::size_t length = part->size() / outer;
      out = std::copy_n(part->floats().data() + row * length, length, out);
    }
  }
}

Values Concatenate::gradient(const Backward& backward) const {
  Values parts;
  std::size_t end = 0;
  for (const Value& input : backward.node->inputs) {
    const std::size_t begin = std::exchange(end, end + input.shape()[axis].fixed());
    parts.push_back(slice(backward.dy(), static_cast<int>(axis), begin, end));
  }
  return parts;
}

Value stop_gradient(const Value& x) { return apply(StopGradient(), {x}); }

Value reshape(const Value& x, Dims shape) {
  return shape == x.shape() ? x : apply(Reshape(std::move(shape)), {x});
}

Value flatten(const Value& x, int first) {
  Dims shape = x.shape();
  const auto joined = shape.begin() + resolve_axis(first, shape);
  *joined = product({joined, shape.end()});
  shape.erase(joined + 1, shape.end());
  return reshape(x, std::move(shape));
}

Value broadcast_to(const Value& x, Dims shape) {
  return shape == x.shape() ? x : apply(Broadcast(std::move(shape)), {x});
}

Value expand_dims(const Value& x, int axis) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + resolve_axis(axis, Dims(shape.size() + 1)), 1);
  return reshape(x, std::move(shape));
}

Value squeeze(const Value& x, int axis) { return reshape(x, without_axis(x.shape(), axis)); }

Value swap_axes(const Value& x, int first, int second) {
  std::vector<std::size_t> order(x.shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[resolve_axis(first, x.shape())], order[resolve_axis(second, x.shape())]);
  return apply(Transpose(std::move(order)), {x});
}

Value slice(const Value& x, int axis, std::size_t begin, std::size_t end) {
  if (begin == 0 && x.dim(axis) == end) return x;
  return apply(Slice(resolve_axis(axis, x.shape()), begin, end), {x});
}

Value concatenate(Values parts, int axis) {
  if (parts.size() == 1) return parts[0];
  const Concatenate primitive(resolve_axis(axis, parts.at(0).shape()));
  return apply(primitive, std::move(parts));
}

}  // namespace motoric::graph
