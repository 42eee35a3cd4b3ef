#pragma once

#include <cstddef>

namespace motoric::kernels {

constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }
constexpr std::size_t round_up(std::size_t a, std::size_t step) {
  return divide_up(a, step) * step;
}

struct Range {
  std::size_t begin;
  std::size_t size;

  std::size_t end() const { return begin + size; }
};

/// `total` items in `count` runs whose lengths differ by at most one.
class Split {
 public:
  Split(std::size_t total, std::size_t count)
      : count_(count),
        least_(count == 0 ? 0 : total / count),
        longer_(count == 0 ? 0 : total % count) {}
  /// The fewest runs of at most `longest` items.
  static Split into_runs_of(std::size_t longest, std::size_t total) {
    return {total, divide_up(total, longest)};
  }

  std::size_t count() const { return count_; }
  Range operator[](std::size_t i) const {
    return i < longer_ ? Range{i * (least_ + 1), least_ + 1} : Range{i * least_ + longer_, least_};
  }

 private:
  std::size_t count_;
  std::size_t least_;
  std::size_t longer_;  ///< runs that have one item more
};

}  // namespace motoric::kernels
