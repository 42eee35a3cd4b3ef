#pragma once

#include "kernels/isa.h"
#include "kernels/split.h"
#include "kernels/team.h"

namespace motoric::kernels {

/// How a [depth, columns] matrix of weights is laid out for an instruction set: in panels of a few
/// vectors' worth of columns, each of which a tile reads from front to back. The last panel is
/// padded with zeros: to whole vectors in float32, and otherwise to the width of the others.
struct Packing {
  const Isa* isa;
  std::size_t depth;
  std::size_t columns;
  Format format = Format::float32;

  /// The depth in words of x, and so a panel's rows.
  std::size_t words() const { return divide_up(depth, terms_per_word(format)); }
  std::size_t panel_count() const { return divide_up(columns, isa->panel_width()); }
  /// The columns of these panels.
  Range columns_of(Range panels) const;

  // All of these are in floats.
  /// Of a row of a panel that has so many columns.
  std::size_t row_size(std::size_t panel_columns) const;
  /// Where whole numbers have their columns' scales and sums, within a panel.
  std::size_t terms_offset() const { return words() * row_size(isa->panel_width()); }
  std::size_t panel_stride() const;
  std::size_t size() const;

  /// Throws if the format cannot hold a weight.
  void pack(const float* matrix, float* packed) const;
  /// The same for a float32 matrix that changes from call to call, and is given by rows or columns.
  void pack_rows(ConstRows rows, float* packed, Team& team) const noexcept;
  void pack_columns(ConstRows transposed, float* packed, Team& team) const noexcept;
};

}  // namespace motoric::kernels
