#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/bfloat16.h"
#include "kernels/format.h"
#include "kernels/op.h"
#include "kernels/rows.h"

namespace motoric::kernels {

constexpr std::size_t max_tile_rows = 6;
constexpr std::size_t max_tile_vectors = 4;
constexpr std::size_t max_tile_panels = 6;

/// As much of a matrix product as fits in registers: out = start + x·weights + addend.
struct Tile {
  std::array<const float*, max_tile_rows> x;
  /// A row of x is `segments` runs of `depth` floats, `segment_stride` apart.
  std::size_t depth;
  std::size_t segments = 1;
  std::size_t segment_stride = 0;
  std::size_t columns;
  const float* weights;  ///< one panel, or several `panel_stride` apart
  std::size_t panel_stride;
  ConstRows start;   ///< zero if absent
  ConstRows addend;  ///< likewise
  Rows out;
  /// Weights that a later tile needs: for each cache line that it reads, it fetches this many bytes
  /// further. Where a whole row's steps stay within a line, one fetch serves them all.
  const float* prefetch;
  std::size_t prefetch_step;
  /// With whole numbers, `start` and `out` are int32 unless there are these, which the last block
  /// of depth has. A panel's columns have their scales, and then their sums; each row of x has its
  /// scale, and then its zero.
  const float* column_terms;
  const float* const* row_terms;
  const float* bias;
};

/// One head's attention for a few vectors' worth of queries: out = softmax(q·kᵀ)·v.
struct QueryBlock {
  ConstRows q;
  ConstRows k;
  ConstRows v;
  Rows out;
  std::size_t queries;
  std::size_t keys;
  std::size_t key_size;
  std::size_t value_size;
  const float* mask;  ///< for each key, zero to hide it; may be absent
  ConstRows dropout;  ///< [keys, queries], factors on the softmax; may be absent
  /// Query i sees no key after the one at this position plus i.
  std::optional<std::size_t> causal_position;
  float* scratch;  ///< (keys + the larger size) × the queries in whole vectors
};

/// The cotangents of a block's operands, given that of its `out`, which is not written.
struct QueryBlockGradient {
  QueryBlock block;  ///< whose scratch is as `attention_gradient_scratch` says
  ConstRows dout;
  Rows dq;
  Rows dk;  ///< is added to
  Rows dv;  ///< likewise
};

/// One step of Adam on the weights p, for the gradient g = scale · gradient:
///   mu ← β₁·mu + (1 − β₁)·g,   nu ← β₂·nu + (1 − β₂)·g²
///   p ← p − rate·((of_mu·mu + of_g·g) / (√(of_nu·nu) + epsilon) + decay·p)
struct AdamStep {
  float scale;
  float one_less_beta1;
  float one_less_beta2;
  float of_mu;
  float of_g;
  float of_nu;
  float epsilon;
  float decay;
  float rate;
};

struct WinogradTransforms {
  /// Bᵀ d B of a patch's pixels, into as many rows.
  void (*input)(const float* const* patch, std::size_t channels, Rows transformed);
  /// pixels = Aᵀ sums A + bias + addends. Any of a tile's pixels and addends, and the bias, may be
  /// null.
  void (*output)(ConstRows sums, std::size_t channels, const float* bias,
                 const float* const* addends, float* const* pixels);
};

struct AttentionCotangents;
struct AttentionProblem;
struct OuterTile;

/// The vector code, as compiled for one instruction set. No function reads or writes past the sizes
/// that it is given, or needs aligned operands.
struct Isa {
  using TileKernel = void (*)(const Tile&);
  using OuterKernel = void (*)(const OuterTile&);

  std::string_view name;
  std::size_t lanes;          ///< floats in a vector
  std::size_t panel_vectors;  ///< vectors across a whole panel of packed weights
  std::size_t row_panels;     ///< panels that a single row can take at once

  /// [r − 1][v − 1] takes r rows through one panel of v vectors.
  std::array<std::array<TileKernel, max_tile_vectors>, max_tile_rows> tiles;
  /// [p − 1] takes one row through p whole panels.
  std::array<TileKernel, max_tile_panels> row_tiles;
  /// Both again for each narrow Format, where all panels are whole.
  std::array<std::array<TileKernel, max_tile_rows>, narrow_format_count> narrow_tiles;
  std::array<std::array<TileKernel, max_tile_panels>, narrow_format_count> narrow_row_tiles;
  /// As `tiles`.
  std::array<std::array<OuterKernel, max_tile_vectors>, max_tile_rows> outer_tiles;

  /// out[i] = op(operands[0][i], …), by Op.
  std::array<void (*)(const float* const* operands, float* out, std::size_t count), op_count> map;
  /// The unary ones again, in place on a block.
  std::array<void (*)(Rows block, std::size_t rows, std::size_t columns), unary_op_count> activate;

  /// out = (x − mean) / √(variance + epsilon) · scale + bias, row by row.
  void (*layer_norm)(ConstRows x, std::size_t rows, std::size_t columns, const float* scale,
                     const float* bias, float epsilon, Rows out);
  float (*sum)(const float* values, std::size_t count);
  float (*max)(const float* values, std::size_t count);  ///< of one or more
  /// Gives dx for the cotangent dy of that `out`, and adds the rows' parts to the other two.
  void (*layer_norm_gradient)(ConstRows x, ConstRows dy, std::size_t rows, std::size_t columns,
                              const float* scale, float epsilon, Rows dx, float* dscale,
                              float* dbias);
  /// The sum of each column.
  void (*sum_rows)(ConstRows x, std::size_t rows, std::size_t columns, float* out);
  float (*dot)(const float* x, const float* y, std::size_t count);
  /// out = a·x + b·y, where `out` may be either.
  void (*blend)(float a, const float* x, float b, const float* y, float* out, std::size_t count);
  void (*adam)(const AdamStep& step, const float* gradient, float* mu, float* nu, float* weights,
               std::size_t count);
  /// Copies rows, and fills the rest of each one's last vector with zeros.
  void (*copy_padded)(ConstRows from, std::size_t rows, std::size_t columns, Rows to);
  void (*widen)(const BFloat16* from, std::size_t count, float* to);
  void (*widen_halves)(const std::uint16_t* from, std::size_t count, float* to);  ///< whole vectors
  /// For each row, the scale and the zero with which x = scale·(byte − zero), for bytes from
  /// `lowest` to `lowest` + `levels`. The scale is NaN if a value is not finite.
  void (*choose_terms)(ConstRows x, std::size_t rows, std::size_t columns, float lowest,
                       float levels, Rows terms);
  /// These write whole words.
  void (*quantise)(ConstRows x, std::size_t rows, std::size_t columns, ConstRows terms, Rows words);
  void (*round_to_bfloat16)(ConstRows x, std::size_t rows, std::size_t columns, Rows words);
  /// Row i of `from` becomes column i of `to`.
  void (*transpose)(ConstRows from, std::size_t rows, std::size_t columns, Rows to);
  /// The greatest value of each channel in a rectangle of pixels.
  void (*maximum_over)(ConstRows pixels, std::size_t rows, std::size_t columns,
                       std::size_t channels, float* out);
  /// Adds each channel's `dy` to `dx`, which lies as `pixels` do, at the first that is `greatest`.
  void (*maximum_gradient)(ConstRows pixels, std::size_t rows, std::size_t columns,
                           std::size_t channels, const float* greatest, const float* dy, float* dx);
  /// For tiles of 2×2 outputs, of 4×4, and of a signal's 4.
  std::array<WinogradTransforms, 3> winograd;
  /// [v − 1] takes up to v vectors' worth of queries, for v up to `panel_vectors`.
  std::array<void (*)(const QueryBlock&), max_tile_vectors> attend;
  std::array<void (*)(const QueryBlockGradient&), max_tile_vectors> attend_gradient;
  /// A head in each lane, from `first` on, counted through the groups. There must be no mask, and a
  /// head must fill half a vector.
  void (*attend_abreast)(const AttentionProblem&, std::size_t first, float* scratch);
  void (*attend_abreast_gradient)(const AttentionProblem&, const AttentionCotangents&,
                                  std::size_t first, float* scratch);

  /// Whether the formats int8 and bfloat16 may be used.
  bool has_int8_dot = false;
  bool has_bfloat16_dot = false;

  std::size_t panel_width() const { return lanes * panel_vectors; }
  void activate_with(std::optional<Op> op, Rows block, std::size_t rows,
                     std::size_t columns) const {
    if (op) activate[static_cast<std::size_t>(*op)](block, rows, columns);
  }
};

/// Those that this processor runs, the fastest first.
std::span<const Isa> supported_isas();

/// What may cap the instruction set, the widest first. "+dot" allows the dot products too.
std::span<const std::string_view> isa_caps();
/// The fastest that this processor runs within a cap.
const Isa& capped_isa(std::string_view cap);
/// The least of the caps that allows it.
std::string cap_of(const Isa& isa);

}  // namespace motoric::kernels
