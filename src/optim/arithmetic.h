#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "kernels/isa.h"
#include "kernels/split.h"
#include "kernels/team.h"

namespace motoric::optim {

/// Passes over long arrays, shared among a team. No result depends on its size.
struct Arithmetic {
  static constexpr std::size_t piece_size = 1 << 14;

  kernels::Team& team;
  const kernels::Isa& isa = kernels::supported_isas()[0];

  /// Calls `task(first, count)` for each piece.
  template <class Task>
  void in_pieces(std::size_t size, const Task& task) const {
    team.for_each(kernels::divide_up(size, piece_size), [&](std::size_t piece, std::size_t) {
      task(piece * piece_size, std::min(piece_size, size - piece * piece_size));
    });
  }

  /// out = a·x + b·y
  void blend(double a, std::span<const float> x, double b, std::span<const float> y,
             std::span<float> out) const {
    in_pieces(out.size(), [&](std::size_t i, std::size_t count) {
      isa.blend(static_cast<float>(a), &x[i], static_cast<float>(b), &y[i], &out[i], count);
    });
  }

  void scale(double a, std::span<const float> x, std::span<float> out) const {
    blend(a, x, 0, x, out);
  }

  double dot(std::span<const float> x, std::span<const float> y) const {
    std::vector<double> parts(kernels::divide_up(x.size(), piece_size));
    in_pieces(x.size(), [&](std::size_t i, std::size_t count) {
      parts[i / piece_size] = isa.dot(&x[i], &y[i], count);
    });
    return std::accumulate(parts.begin(), parts.end(), 0.0);
  }
};

}  // namespace motoric::optim
