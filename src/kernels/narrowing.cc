#include "kernels/narrowing.h"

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

void narrow_rows(const Narrowing& narrowing, ConstRows x, std::size_t rows, std::size_t columns,
                 ConstRows terms, Rows words) {
  if (!is_whole(narrowing.format)) return narrowing.isa->round_to_bfloat16(x, rows, columns, words);
  narrowing.isa->quantise(x, rows, columns, terms, words);
}

void narrow_padded(const Narrowing& narrowing, const float* x, const float* terms, float* padded) {
  const ImageWindow words = narrowing.in_words();
  const std::size_t line_size = words.width * narrowing.image.channels;
  std::memset(padded, is_whole(narrowing.format) ? static_cast<int>(terms[1]) : 0,
              words.padded_size() * sizeof(float));
  const Rows lines{padded, words.padded_line_size()};
  narrow_rows(narrowing, {x, line_size}, words.height, line_size, {terms, 0},
              lines.from(words.down.before, words.across.before * words.channels));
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

void Narrowing::run(ConstRows images, std::size_t count, float* narrowed,
                    Team& team) const noexcept {
  constexpr std::size_t task_size = 4096;
  const std::size_t size = image.height * image.width * image.channels;
  const Split tasks = Split::into_runs_of(divide_up(task_size, size), count);
  team.for_each(tasks.count(), [&](std::size_t task, std::size_t) {
    const auto [first, own] = tasks[task];
    const ConstRows x = images.from(first);
    const Rows words = Rows{narrowed, stride()}.from(first);
    const Rows terms = words.from(0, words.stride - 2);
    if (format == Format::int8) isa->choose_terms(x, own, size, lowest_int8, 255, terms);
    if (format == Format::int7) isa->choose_terms(x, own, size, 0, 127, terms);
    if (!image.has_padding())
      return narrow_rows(*this, x, own, size, {terms.data, terms.stride}, words);
    for (std::size_t i = 0; i < own; ++i)
      narrow_padded(*this, x.from(i).data, terms.from(i).data, words.from(i).data);
  });
}

}  // namespace motoric::kernels
