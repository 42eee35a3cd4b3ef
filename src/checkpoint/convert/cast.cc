#include "checkpoint/convert/cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/text.h"

namespace motoric {
namespace {

/// An IEEE float with fewer bits than a double.
struct Narrow {
  unsigned exponent_bits;
  unsigned mantissa_bits;

  std::uint64_t infinity() const {
    return ((std::uint64_t{1} << exponent_bits) - 1) << mantissa_bits;
  }

  /// The bits of |value|, or those of infinity if it is too large.
  std::uint64_t magnitude(double value) const {
    if (std::isnan(value)) return infinity() | std::uint64_t{1} << (mantissa_bits - 1);
    constexpr unsigned wide_mantissa_bits = 52;
    constexpr int wide_bias = 1023;
    constexpr std::uint64_t implied_one = std::uint64_t{1} << wide_mantissa_bits;
    const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const int exponent = static_cast<int>(bits >> wide_mantissa_bits) - wide_bias + bias;
    const std::uint64_t significand = bits % implied_one + implied_one;
    // A subnormal number loses more bits. A carry out of the mantissa raises the exponent.
    const unsigned lost =
        std::min(wide_mantissa_bits - mantissa_bits + std::max(1 - exponent, 0), 63U);
    const std::uint64_t half = std::uint64_t{1} << (lost - 1);
    const std::uint64_t rounded = (significand + half - 1 + (significand >> lost) % 2) >> lost;
    const std::uint64_t below = std::max(exponent - 1, 0);
    return std::min((below << mantissa_bits) + rounded, infinity());
  }
};

Narrow narrow_format(DType dtype) {
  if (dtype == DType::float32) return {8, 23};
  return dtype == DType::bfloat16 ? Narrow{8, 7} : Narrow{5, 10};
}

class Caster {
 public:
  Caster(const OutputLeaf& array, DType target, std::string source)
      : leaf_(array.leaf), bytes_(array.open()), target_(target), source_(std::move(source)) {}

  void operator()(std::span<std::byte> output) {
    const std::size_t from = item_size(leaf_.dtype);
    const std::size_t to = item_size(target_);
    input_.resize(output.size() / to * from);
    bytes_(input_);
    for (std::size_t i = 0; i < output.size() / to; ++i) {
      const std::uint64_t bits = encode(decode_element(leaf_.dtype, &input_[i * from]));
      std::memcpy(&output[i * to], &bits, to);
    }
  }

 private:
  std::uint64_t encode(double value) const {
    if (target_ == DType::float64) return std::bit_cast<std::uint64_t>(value);
    const Narrow format = narrow_format(target_);
    const std::uint64_t magnitude = format.magnitude(value);
    if (magnitude == format.infinity() && std::isfinite(value)) {
      fail("{}: the leaf '{}' holds {}, which is too large for {}; cast to {}, or drop that leaf",
           source_, join_path(leaf_.path), value, dtype_name(target_),
           target_ == DType::float16 ? "bfloat16" : "float64");
    }
    const std::uint64_t sign = std::signbit(value) ? 1 : 0;
    return sign << (format.exponent_bits + format.mantissa_bits) | magnitude;
  }

  Leaf leaf_;
  ByteStream bytes_;
  DType target_;
  std::string source_;
  std::vector<std::byte> input_;
};

}  // namespace

DType parse_float_type(std::string_view name) {
  const std::string lower = lower_case(name);
  constexpr std::array<std::pair<DType, std::string_view>, 4> types{{
      {DType::float64, "f64"},
      {DType::float32, "f32"},
      {DType::bfloat16, "bf16"},
      {DType::float16, "f16"},
  }};
  std::vector<std::string> names;
  for (const auto& [dtype, brief] : types) {
    if (lower == dtype_name(dtype) || lower == brief) return dtype;
    names.emplace_back(dtype_name(dtype));
  }
  fail("floats cannot be cast to '{}'; give one of {}", name, join(names));
}

void cast_floats(OutputTree& tree, DType target, const std::string& source) {
  const bool has_int8 =
      std::ranges::any_of(tree, [](const auto& each) { return each.leaf.dtype == DType::int8; });
  const auto is_scale = [&](const Key& key) { return has_int8 && key.name.ends_with("_scale"); };
  for (OutputLeaf& entry : tree) {
    const Leaf& leaf = entry.leaf;
    if (std::ranges::any_of(leaf.path, is_scale)) continue;  // which is too small to be rounded
    if (!leaf.is_array() || leaf.kind == LeafKind::scalar || leaf.dtype == target ||
        number_kind(leaf.dtype) != NumberKind::floating) {
      continue;
    }
    entry.open = [original = entry, target, source] { return Caster(original, target, source); };
    entry.leaf.dtype = target;
  }
}

}  // namespace motoric
