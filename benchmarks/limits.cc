// What this machine can do at best: its peak of fused multiply-adds, and how fast it reads a block
// of a given size again and again. It shares no loop with the kernels that it judges.
//
// usage: limits --threads N --bytes B --precision P

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

#include "core/text.h"
#include "kernels/memory.h"

namespace {

#if defined(__AVX512F__)
constexpr std::size_t vector_bytes = 64;
#elif defined(__AVX__)
constexpr std::size_t vector_bytes = 32;
#else
constexpr std::size_t vector_bytes = 16;
#endif
using Vector [[gnu::vector_size(vector_bytes)]] = float;
using Clock = std::chrono::steady_clock;

template <std::size_t count>
void keep(const Vector (&values)[count]) {
  Vector total{};
#pragma GCC unroll 32
  for (const Vector& value : values) total += value;
  const volatile Vector sink = total;
  static_cast<void>(sink);
}

/// Returns the operations done: two for each lane of each multiply-add.
double multiply_add(float seed) {
  constexpr std::size_t chains = 12;  // enough to hide the latency, few enough for 16 registers
  constexpr std::size_t turns = 100'000;
  const Vector factor = Vector{} + seed;
  Vector sums[chains];
#pragma GCC unroll 32
  for (std::size_t i = 0; i < chains; ++i) sums[i] = factor + static_cast<float>(i);
  for (std::size_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 32
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  keep(sums);
  return 2.0 * chains * turns * vector_bytes / sizeof(float);
}

/// The same for a dot product of so many terms, if the processor has one.
template <std::size_t terms>
double multiply_narrow(float seed) {
#if defined(__AVX512VNNI__) && defined(__AVX512BF16__)
  constexpr bool has_it = true;
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__)
  constexpr bool has_it = terms == 4;
#else
  constexpr bool has_it = false;
#endif
  if constexpr (!has_it) {
    return multiply_add(seed) * (terms == 4 ? 2 : 1);  // at best, by pairs of 16 bits
  } else {
    constexpr std::size_t chains = 14;
    constexpr std::size_t turns = 100'000;
    const Vector factor = Vector{} + seed;
    Vector sums[chains] = {};
    for (std::size_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 32
      for (Vector& sum : sums) {
        if constexpr (terms == 2) {
          asm volatile("vdpbf16ps %1, %1, %0" : "+v"(sum) : "v"(factor));
        } else if constexpr (vector_bytes == 64) {
          asm volatile("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(factor));
        } else {
          asm volatile("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(factor));
        }
      }
    }
    keep(sums);
    return 2.0 * terms * chains * turns * vector_bytes / sizeof(float);
  }
}

/// Reads a block in several distant streams at once, and returns the bytes read.
template <std::size_t streams>
double read(const Vector* block, std::size_t vectors) {
  constexpr std::size_t run = 4;
  const std::size_t runs =
      (vectors / streams / run - 1) | 1U;  // odd, to spread over the cache sets
  Vector sums[2 * run] = {};
  for (std::size_t i = 0; i < runs; ++i) {
#pragma GCC unroll 64
    for (std::size_t j = 0; j < streams * run; ++j) {
      sums[j % (2 * run)] += block[(j / run * runs + i) * run + j % run];
    }
  }
  keep(sums);
  return static_cast<double>(streams * runs * run * vector_bytes);
}

/// The sum over the threads of each one's median rate, while all of them work.
template <class Work>
double rate(std::size_t threads, const Work& work) {
  std::atomic<double> total = 0;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(20);
  {
    std::vector<std::jthread> team;
    team.reserve(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) {
      team.emplace_back([&, thread] {
        std::vector<double> rates;
        for (Clock::time_point start; (start = Clock::now()) < end || rates.size() < 5;) {
          const double amount = work(thread);
          rates.push_back(amount / std::chrono::duration<double>(Clock::now() - start).count());
        }
        std::ranges::sort(rates);
        total += rates[rates.size() / 2];
      });
    }
  }
  return total;
}

template <std::size_t... streams>
double best_bandwidth(std::size_t threads, std::size_t bytes) {
  const std::size_t vectors = std::max<std::size_t>(bytes / threads / vector_bytes, 256);
  const std::size_t floats = threads * vectors * vector_bytes / sizeof(float);
  const motoric::kernels::Memory memory(floats);
  std::fill_n(memory.data(), floats, 1.0F);
  const auto* const block = reinterpret_cast<const Vector*>(memory.data());
  return std::max({rate(threads, [&](std::size_t thread) {
    return read<streams>(block + thread * vectors, vectors);
  })...});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const bool is_formed = words.size() == 6 && words[0] == "--threads" && words[2] == "--bytes";
  const std::size_t threads = is_formed ? motoric::parse_digits(words[1]).value_or(0) : 0;
  const std::size_t bytes = is_formed ? motoric::parse_digits(words[3]).value_or(0) : 0;
  if (threads == 0 || bytes == 0) {
    std::fputs("usage: limits --threads N --bytes B --precision P\n", stderr);
    return 2;
  }
  const volatile float unknown_to_the_compiler = 0.5F;
  const auto multiply = words[5] == "int8"       ? multiply_narrow<4>
                        : words[5] == "bfloat16" ? multiply_narrow<2>
                                                 : multiply_add;
  const double flops =
      rate(threads, [&](std::size_t) { return multiply(unknown_to_the_compiler); });
  std::printf("{\"flops_per_second\": %.6g, \"bytes_per_second\": %.6g}\n", flops,
              best_bandwidth<1, 2, 4, 8, 16>(threads, bytes));
} catch (const std::exception& error) {
  std::fprintf(stderr, "limits: %s\n", error.what());
  return 1;
}
