// Compiles simd/ once for each instruction set, and finds those that the processor has.

#include "kernels/isa.h"

#include "kernels/attention.h"
#include "kernels/memory.h"
#include "kernels/outer_products.h"
#include "kernels/split.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

// Highway's own test for NEON also asks for AES, which a Raspberry Pi 4 lacks and no kernel uses.
// Every AArch64 processor has NEON, so there it is the one target, and nothing is tested. Highway's
// releases differ in its name, so the kernels ask for the architecture.
#ifndef __x86_64__
#define HWY_COMPILE_ONLY_STATIC
#endif
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_IS_DEBUG_BUILD 0  // its assertions would need the library

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/isa.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace motoric::kernels::HWY_NAMESPACE {
namespace {

// Each of these uses those above it, and is included once for each target.
#include "kernels/simd/vector.inc"

#include "kernels/simd/math.inc"

#include "kernels/simd/elementwise.inc"
#include "kernels/simd/narrow.inc"
#include "kernels/simd/rows.inc"
#include "kernels/simd/tile.inc"
#include "kernels/simd/transpose.inc"
#include "kernels/simd/update.inc"
#include "kernels/simd/winograd.inc"

#include "kernels/simd/attention.inc"
#include "kernels/simd/attention_gradient.inc"
#include "kernels/simd/outer_tile.inc"

#include "kernels/simd/attention_abreast.inc"

constexpr std::string_view target_name = HWY_TARGET == HWY_AVX3   ? "avx512"
                                         : HWY_TARGET == HWY_AVX2 ? "avx2"
                                         : HWY_TARGET == HWY_SSE4 ? "sse4"
                                         : HWY_ARCH_ARM_A64       ? "neon"
                                                                  : "portable";

constexpr Isa isa{
    .name = target_name,
    .lanes = lanes,
    .panel_vectors = panel_vectors,
    .row_panels = row_panels,
    .tiles = tile_table(std::make_index_sequence<max_tile_rows>()),
    .row_tiles = row_tile_table(std::make_index_sequence<row_panels>()),
    .narrow_tiles = narrow_tile_table(std::make_index_sequence<narrow_format_count>()),
    .narrow_row_tiles = narrow_row_tile_table(std::make_index_sequence<narrow_format_count>()),
    .outer_tiles = outer_tile_table(std::make_index_sequence<max_tile_rows>()),
    .map = map_table(std::make_index_sequence<op_count>()),
    .activate = activate_table(std::make_index_sequence<unary_op_count>()),
    .layer_norm = layer_norm,
    .sum = sum,
    .max = max,
    .layer_norm_gradient = layer_norm_gradient,
    .sum_rows = sum_rows,
    .dot = dot,
    .blend = blend,
    .adam = adam,
    .copy_padded = copy_padded,
    .widen = widen_all,
    .widen_halves = widen_halves,
    .choose_terms = choose_terms,
    .quantise = quantise,
    .round_to_bfloat16 = round_to_bfloat16,
    .transpose = transpose,
    .maximum_over = maximum_over,
    .maximum_gradient = maximum_gradient,
    .winograd = {winograd_transforms<2, 2>, winograd_transforms<4, 4>, winograd_transforms<4, 1>},
    .attend = attend_table(std::make_index_sequence<panel_vectors>()),
    .attend_gradient = attend_gradient_table(std::make_index_sequence<panel_vectors>()),
    .attend_abreast = attend_abreast,
    .attend_abreast_gradient = attend_abreast_gradient,
};

}  // namespace
}  // namespace motoric::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace motoric::kernels {
namespace {

/// With the dot products that the processor has at its width.
Isa with_dots(Isa isa) {
#if HWY_ARCH_X86
  std::array<unsigned, 4> registers{};
  auto& [eax, ebx, ecx, edx] = registers;
  __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
  const bool is_wide = isa.name == "avx512";
  isa.has_int8_dot = is_wide ? __builtin_cpu_supports("avx512vnni") != 0
                             : isa.name == "avx2" && (eax & bit_AVXVNNI) != 0;
  isa.has_bfloat16_dot = is_wide && (eax & bit_AVX512BF16) != 0;
#elif HWY_ARCH_ARM_A64
  isa.has_int8_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return isa;
}

std::vector<Isa> detect() {
  std::vector<Isa> found;
#if HWY_ARCH_X86
  __builtin_cpu_init();  // in case a static initialiser opens a policy
  [[maybe_unused]] const bool sse4 = __builtin_cpu_supports("sse4.2");
  [[maybe_unused]] const bool avx2 =
      sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
      __builtin_cpu_supports("f16c");
  [[maybe_unused]] const bool avx512 =
      avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
#endif
#if HWY_TARGETS & HWY_AVX3 & ~HWY_STATIC_TARGET
  if (avx512) found.push_back(N_AVX3::isa);
#endif
#if HWY_TARGETS & HWY_AVX2 & ~HWY_STATIC_TARGET
  if (avx2) found.push_back(N_AVX2::isa);
#endif
#if HWY_TARGETS & HWY_SSE4 & ~HWY_STATIC_TARGET
  if (sse4) found.push_back(N_SSE4::isa);
#endif
  found.push_back(HWY_STATIC_DISPATCH(isa));
  return found;
}

}  // namespace

std::span<const Isa> supported_isas() {
  static const std::vector<Isa> isas = [] {
    std::vector<Isa> found = detect();
    std::ranges::transform(found, found.begin(), with_dots);
    return found;
  }();
  return isas;
}

std::span<const std::string_view> isa_caps() {
#if HWY_ARCH_X86
  static constexpr std::array<std::string_view, 6> caps{"avx512+dot", "avx512", "avx2+dot",
                                                        "avx2",       "sse4",   "portable"};
#elif HWY_ARCH_ARM_A64
  static constexpr std::array<std::string_view, 2> caps{"neon+dot", "neon"};
#else
  static constexpr std::array<std::string_view, 1> caps{"portable"};
#endif
  return caps;
}

const Isa& capped_isa(std::string_view cap) {
  static const std::vector<Isa> plain = detect();
  for (const Isa& isa : cap.ends_with("+dot") ? supported_isas() : plain) {
    if (std::ranges::find(isa_caps(), isa.name) >= std::ranges::find(isa_caps(), cap)) return isa;
  }
  return plain.back();
}

std::string cap_of(const Isa& isa) {
  return std::string(isa.name) + (isa.has_int8_dot || isa.has_bfloat16_dot ? "+dot" : "");
}

}  // namespace motoric::kernels
#endif
