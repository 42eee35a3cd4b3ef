#include "kernels/packing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/array.h"
#include "core/error.h"
#include "kernels/memory.h"

namespace motoric::kernels {
namespace {

// Packing takes a few rows at a time, so that both reads and writes run through whole pages.
constexpr std::size_t band_rows = 16;

/// To the nearest. Beside 0.5 the last bit of a float32 is that of a subnormal float16, and times
/// 2⁻¹¹² it has a normal one's exponent.
std::uint16_t to_float16(float value) {
  const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 31U << 15U;
  const float size = std::abs(value);
  if (size < 0x1p-14F) return sign | std::bit_cast<std::uint32_t>(size + 0.5F) % 0x800;
  const auto bits = std::bit_cast<std::uint32_t>(size * 0x1p-112F);
  return sign | (bits + 0xFFF + (bits >> 13U) % 2) >> 13U;
}

/// Sets `terms` rows of the narrow matrix side by side, as a row of words in each panel.
template <class Narrow, std::size_t terms, class Convert>
void pack_narrow(const Packing& packing, const float* matrix, float* packed,
                 const Convert& convert) {
  const std::size_t width = packing.isa->panel_width();
  const std::size_t padded = packing.panel_count() * width;
  std::vector<Narrow> rows(terms * padded);
  for (std::size_t word = 0; word < packing.words(); ++word) {
    for (std::size_t term = 0, k = word * terms; term < terms; ++term, ++k) {
      if (k < packing.depth) convert(matrix + k * packing.columns, &rows[term * padded]);
      if (k >= packing.depth) std::fill_n(&rows[term * padded], padded, Narrow{});
    }
    for (std::size_t panel = 0; panel < packing.panel_count(); ++panel) {
      auto* const to = reinterpret_cast<Narrow*>(packed + panel * packing.panel_stride() +
                                                 word * packing.row_size(width));
      const Narrow* const from = &rows[panel * width];
      for (std::size_t column = 0; column < width; ++column) {
        for (std::size_t term = 0; term < terms; ++term)
          to[column * terms + term] = from[term * padded + column];
      }
    }
  }
}

template <std::size_t terms>
void pack_bfloat16(const Packing& packing, const float* matrix, float* packed) {
  std::vector<float> words(divide_up(packing.columns, 2));
  pack_narrow<std::uint16_t, terms>(
      packing, matrix, packed, [&](const float* row, std::uint16_t* to) {
        packing.isa->round_to_bfloat16({row}, 1, packing.columns, {words.data()});
        std::memcpy(to, words.data(), packing.columns * sizeof(*to));
      });
}

void pack_float16(const Packing& packing, const float* matrix, float* packed) {
  pack_narrow<std::uint16_t, 1>(packing, matrix, packed, [&](const float* row, std::uint16_t* to) {
    // Nor NaN, which Highway would widen to a number where the processor cannot do it.
    const auto is_beyond = [](float weight) { return !(std::abs(weight) <= 65504); };
    if (std::count_if(row, row + packing.columns, is_beyond) > 0)
      fail("precision float16 cannot hold a weight above 65504, or NaN; use bfloat16");
    convert_all<to_float16>(row, packing.columns, to);
  });
}

/// Each column is scaled so that its largest weight is ±127.
void pack_int8(const Packing& packing, const float* matrix, float* packed) {
  const std::size_t columns = packing.columns;
  if (!is_finite({matrix, packing.depth * columns}))
    fail(
        "a matrix that is computed from the weights holds NaN or infinity, which int8 cannot; "
        "check them, or use bfloat16");
  std::vector<float> scales(columns);
  for (std::size_t k = 0; k < packing.depth; ++k) {
    for (std::size_t n = 0; n < columns; ++n)
      scales[n] = std::max(scales[n], std::abs(matrix[k * columns + n]));
  }
  std::vector<float> factors(columns);
  for (std::size_t n = 0; n < columns; ++n) factors[n] = scales[n] > 1e-30F ? 127 / scales[n] : 0;
  std::vector<std::int32_t> sums(columns);
  pack_narrow<std::int8_t, 4>(packing, matrix, packed, [&](const float* row, std::int8_t* to) {
    constexpr float rounder = 0x1.8p23F;
    for (std::size_t n = 0; n < columns; ++n) {
      const auto whole = static_cast<std::int32_t>(row[n] * factors[n] + rounder - rounder);
      to[n] = static_cast<std::int8_t>(whole);
      sums[n] += whole;
    }
  });
  const std::size_t width = packing.isa->panel_width();
  for (std::size_t n = 0; n < packing.panel_count() * width; ++n) {
    float* const terms =
        packed + n / width * packing.panel_stride() + packing.terms_offset() + n % width;
    terms[0] = n < columns ? scales[n] / 127 : 0;
    terms[width] = n < columns ? static_cast<float>(sums[n]) : 0;
  }
}

}  // namespace

Range Packing::columns_of(Range panels) const {
  const std::size_t first = panels.begin * isa->panel_width();
  return {first, std::min(panels.size * isa->panel_width(), columns - first)};
}

std::size_t Packing::row_size(std::size_t panel_columns) const {
  if (format == Format::float32) return round_up(panel_columns, isa->lanes);
  return isa->panel_width() / (is_widened(format) ? 2 : 1);
}

// The spare line keeps panels that are read side by side out of the same cache sets.
std::size_t Packing::panel_stride() const {
  return terms_offset() + (is_whole(format) ? 2 * isa->panel_width() : 0) + cache_line_floats;
}

std::size_t Packing::size() const {
  if (format != Format::float32) return panel_count() * panel_stride();
  return depth * round_up(columns, isa->lanes) + panel_count() * cache_line_floats;
}

void Packing::pack(const float* matrix, float* packed) const {
  switch (format) {
    case Format::widened_bfloat16: return pack_bfloat16<1>(*this, matrix, packed);
    case Format::widened_float16: return pack_float16(*this, matrix, packed);
    case Format::bfloat16: return pack_bfloat16<2>(*this, matrix, packed);
    case Format::int8:
    case Format::int7: return pack_int8(*this, matrix, packed);
    case Format::float32: return pack_rows({matrix, columns}, packed, Team::solo());
  }
}

void Packing::pack_rows(ConstRows rows, float* packed, Team& team) const noexcept {
  const Split bands = Split::into_runs_of(band_rows, depth);
  team_for(depth * columns, team).for_each(bands.count(), [&](std::size_t band, std::size_t) {
    for (std::size_t panel = 0; panel < panel_count(); ++panel) {
      const Range taken = columns_of({panel, 1});
      const Rows to{packed + panel * panel_stride(), round_up(taken.size, isa->lanes)};
      const auto [first, count] = bands[band];
      isa->copy_padded(rows.from(first, taken.begin), count, taken.size, to.from(first));
    }
  });
}

void Packing::pack_columns(ConstRows transposed, float* packed, Team& team) const noexcept {
  team_for(depth * columns, team).for_each(panel_count(), [&](std::size_t panel, std::size_t) {
    const Range taken = columns_of({panel, 1});
    const Rows rows{packed + panel * panel_stride(), round_up(taken.size, isa->lanes)};
    if (taken.size < rows.stride) std::fill_n(rows.data, depth * rows.stride, 0.0F);
    isa->transpose(transposed.from(taken.begin), taken.size, depth, rows);
  });
}

}  // namespace motoric::kernels
