#include "kernels/narrowing.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/memory.h"

namespace motoric::kernels {
namespace {

// x86 multiplies unsigned bytes of x, and Arm signed ones.
#ifdef __aarch64__
constexpr float lowest_int8 = -128;
#else
constexpr float lowest_int8 = 0;
#endif

/// x = scale·(byte − zero). One level is spare, since the zero is rounded.
void choose_terms(const Narrowing& narrowing, const float* x, std::size_t count, float* terms) {
  const bool has_8_bits = narrowing.format == Format::int8;
  const auto [least, most] = narrowing.isa->find_range(x, count);
  const float scale = std::max((most - least) / (has_8_bits ? 254 : 126), 1e-30F);
  const auto zero = static_cast<float>(std::isfinite(scale) ? static_cast<int>(0.75F - least / scale) : 0);
  terms[0] = scale + 0 * scale;  // An infinite one must not pass for a number.
  terms[1] = zero + (has_8_bits ? lowest_int8 : 0);
}

void narrow_run(const Narrowing& narrowing, const float* x, std::size_t count, const float* terms, float* words) {
  if (!is_whole(narrowing.format)) return narrowing.isa->round_to_bfloat16(x, count, words);
  narrowing.isa->quantise(x, count, 1 / terms[0], terms[1], words);
}

void narrow_padded(const Narrowing& narrowing, const float* x, const float* terms, float* padded) {
  const ImageWindow words = narrowing.in_words();
  const std::size_t line_size = words.width * narrowing.image.channels;
  std::memset(padded, is_whole(narrowing.format) ? static_cast<int>(terms[1]) : 0, words.padded_size() * sizeof(float));
  for (std::size_t line = 0; line < words.height; ++line) {
    float* const start = padded + (words.down.before + line) * words.padded_line_size();
    narrow_run(narrowing, x + line * line_size, line_size, terms, start + words.across.before * words.channels);
  }
}

}  // namespace

ImageWindow Narrowing::in_words() const {
  ImageWindow words = image;
  words.channels = divide_up(image.channels, terms_per_word(format));
  return words;
}

// The spare line also keeps long rows out of the same cache sets.
std::size_t Narrowing::stride() const {
  return round_up(in_words().padded_size() + 2, cache_line_floats);
}

void Narrowing::run(ConstRows images, std::size_t count, float* narrowed, Team& team) const noexcept {
  constexpr std::size_t task_size = 16 << 10;
  const std::size_t size = image.height * image.width * image.channels;
  const std::size_t step = stride();
  const Split tasks = Split::into_runs_of(divide_up(task_size, size), count);
  team.for_each(tasks.count(), [&](std::size_t task, std::size_t) {
    // All the ranges first, so that one's wait for its division hides behind the next.
    const auto terms_of = [&](std::size_t i) { return narrowed + (i + 1) * step - 2; };
    const Range own = tasks[task];
    for (std::size_t i = own.begin; i < own.end() && is_whole(format); ++i)
      choose_terms(*this, images.from(i).data, size, terms_of(i));
    for (std::size_t i = own.begin; i < own.end(); ++i) {
      if (image.has_padding()) {
        narrow_padded(*this, images.from(i).data, terms_of(i), narrowed + i * step);
      } else {
        narrow_run(*this, images.from(i).data, size, terms_of(i), narrowed + i * step);
      }
    }
  });
}

}  // namespace motoric::kernels
