#include "graph/dim.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::graph {

Dim Dim::named(std::size_t index, std::string name) {
  if (index >= max_named_axes)
    fail("axis {}: a graph has at most {} named axes", name, max_named_axes);
  Dim dim;
  dim.axes_.push_back({index, std::move(name)});
  return dim;
}

bool Dim::depends_on(std::size_t axis) const {
  return std::ranges::find(axes_, axis, &NamedAxis::index) != axes_.end();
}

std::size_t Dim::fixed() const {
  if (!is_fixed()) fail("a size is {}, but must be known when the model loads", text());
  return factor_;
}

std::optional<std::size_t> Dim::as_axis() const {
  return factor_ == 1 && axes_.size() == 1 ? std::optional(axes_[0].index) : std::nullopt;
}

Dim Dim::resized(const Resizing& sizes) const {
  Dim result(factor_);
  for (const NamedAxis& axis : axes_)
    result = result * sizes[axis.index].value_or(named(axis.index, axis.name));
  return result;
}

Dim operator*(const Dim& a, const Dim& b) {
  Dim result(element_count({a.factor_, b.factor_}));
  if (result.factor_ == 0) return result;
  std::ranges::merge(a.axes_, b.axes_, std::back_inserter(result.axes_), {}, &Dim::NamedAxis::index,
                     &Dim::NamedAxis::index);
  return result;
}

std::optional<Dim> Dim::divided_by(const Dim& divisor) const {
  if (divisor.factor_ == 0 || factor_ % divisor.factor_ != 0) return std::nullopt;
  Dim quotient = *this;
  quotient.factor_ /= divisor.factor_;
  for (const NamedAxis& axis : divisor.axes_) {
    const auto found = std::ranges::find(quotient.axes_, axis);
    if (found == quotient.axes_.end()) return std::nullopt;
    quotient.axes_.erase(found);
  }
  return quotient;
}

std::string Dim::text() const {
  std::vector<std::string> factors;
  if (factor_ != 1 || is_fixed()) factors.push_back(std::to_string(factor_));
  for (const NamedAxis& axis : axes_) factors.push_back(axis.name);
  return join(factors, "·");
}

Dim product(const Dims& dims) {
  Dim result;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

Dims resized(Dims dims, const Resizing& sizes) {
  for (Dim& dim : dims) dim = dim.resized(sizes);
  return dims;
}

Shape to_shape(const Dims& dims, const Sizes& sizes) {
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), [&](const Dim& dim) { return dim(sizes); });
  return shape;
}

std::string format_dims(const Dims& dims) {
  std::vector<std::string> sizes(dims.size());
  std::ranges::transform(dims, sizes.begin(), &Dim::text);
  return "[" + join(sizes) + "]";
}

std::size_t resolve_axis(int axis, const Dims& dims) {
  const auto rank = static_cast<int>(dims.size());
  if (axis < -rank || axis >= rank) fail("{} has no axis {}", format_dims(dims), axis);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Dims with_axis(Dims dims, int axis, const Dim& size) {
  dims[resolve_axis(axis, dims)] = size;
  return dims;
}

Dims without_axis(Dims dims, int axis) {
  dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(resolve_axis(axis, dims)));
  return dims;
}

}  // namespace motoric::graph
