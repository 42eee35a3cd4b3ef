#include "kernels/transpose.h"

#include <algorithm>

#include "kernels/memory.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

// A task fills this many rows of the result from end to end.
constexpr std::size_t band = 2 * cache_line_floats;
constexpr std::size_t least_shared_size = 1 << 14;

}  // namespace

void transpose(const Isa& isa, ConstRows from, std::size_t rows, std::size_t columns, Rows to,
               Team& team) noexcept {
  Team& workers = rows * columns >= least_shared_size ? team : Team::solo();
  workers.for_each(divide_up(columns, band), [&](std::size_t task, std::size_t) {
    const std::size_t first = task * band;
    isa.transpose(from.from(0, first), rows, std::min(band, columns - first), to.from(first));
  });
}

void mirror(const Isa& isa, Rows matrix, std::size_t size, Team& team) noexcept {
  Team& workers = size * size >= least_shared_size ? team : Team::solo();
  workers.for_each(divide_up(size, band), [&](std::size_t task, std::size_t) {
    const std::size_t first = task * band;
    const std::size_t height = std::min(band, size - first);
    isa.transpose({matrix.data + first, matrix.stride}, first, height, matrix.from(first));
    for (std::size_t row = first; row < first + height; ++row) {
      for (std::size_t column = first; column < row; ++column) {
        *matrix.from(row, column).data = *matrix.from(column, row).data;
      }
    }
  });
}

}  // namespace motoric::kernels
