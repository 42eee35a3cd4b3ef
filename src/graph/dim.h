#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/array.h"

namespace motoric::graph {

constexpr std::size_t max_named_axes = 8;
/// The last of them is kept for the items that a `map` takes at once.
constexpr std::size_t tile_axis = max_named_axes - 1;

/// The size that each named axis has in one call, by its index.
using Sizes = std::array<std::size_t, max_named_axes>;

class Dim;
/// Other sizes for some of the named axes, by index.
using Resizing = std::array<std::optional<Dim>, max_named_axes>;

/// A size or a stride: a whole number times any named axes, such as 48 or 3·batch·time.
class Dim {
 public:
  Dim(std::size_t factor = 1) : factor_(factor) {}
  static Dim named(std::size_t index, std::string name);

  bool is_fixed() const { return axes_.empty(); }
  bool depends_on(std::size_t axis) const;
  /// Throws unless it is fixed.
  std::size_t fixed() const;
  /// The index of the named axis that it is, if it is just that.
  std::optional<std::size_t> as_axis() const;
  Dim resized(const Resizing& sizes) const;

  std::size_t operator()(const Sizes& sizes) const noexcept {
    std::size_t size = factor_;
    for (const NamedAxis& axis : axes_) size *= sizes[axis.index];
    return size;
  }

  friend Dim operator*(const Dim& a, const Dim& b);
  /// The quotient, if it is whole at all sizes.
  std::optional<Dim> divided_by(const Dim& divisor) const;
  bool operator==(const Dim&) const = default;

  std::string text() const;

 private:
  struct NamedAxis {
    std::size_t index;
    std::string name;

    bool operator==(const NamedAxis& other) const { return index == other.index; }
  };

  std::size_t factor_;
  std::vector<NamedAxis> axes_;  ///< in order of index
};

using Dims = std::vector<Dim>;

Dim product(const Dims& dims);
Dims to_dims(const Shape& shape);
Dims resized(Dims dims, const Resizing& sizes);
Shape to_shape(const Dims& dims, const Sizes& sizes);
std::string format_dims(const Dims& dims);  ///< [batch, 48]

/// Axes count from the front, or from −1 at the back.
std::size_t resolve_axis(int axis, const Dims& dims);
/// The same axes, with one of them replaced or left out.
Dims with_axis(Dims dims, int axis, const Dim& size);
Dims without_axis(Dims dims, int axis);

}  // namespace motoric::graph
