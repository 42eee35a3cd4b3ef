#pragma once

// Two ways for one thread to hand things to one other, in which neither ever waits.

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

namespace motoric {

static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

/// Rows of floats, first in and first out.
class RowQueue {
 public:
  RowQueue(std::size_t rows, std::size_t width)
      : rows_(rows), width_(width), values_(rows * width) {}

  /// The writer fills this, and then calls `push`. It is empty if the queue is full.
  std::span<float> back() noexcept { return pushed_ - popped_ < rows_ ? row(pushed_) : Row(); }
  void push() noexcept { ++pushed_; }
  /// The reader reads this, and then calls `pop`. It is empty if the queue is.
  std::span<const float> front() noexcept { return popped_ < pushed_ ? row(popped_) : Row(); }
  void pop() noexcept { ++popped_; }

  std::uint64_t pushed() const noexcept { return pushed_; }

 private:
  using Row = std::span<float>;

  Row row(std::uint64_t count) { return {&values_[count % rows_ * width_], width_}; }

  std::size_t rows_;
  std::size_t width_;
  std::vector<float> values_;
  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> popped_ = 0;
};

/// The newest of a series of values. The writer and the reader each own one of three copies, and
/// swap theirs for the third.
template <class T>
class Newest {
 public:
  explicit Newest(const T& first) : copies_{first, first, first} {}

  void write(const T& value) {
    copies_[writers_] = value;
    writers_ = spare_.exchange(writers_ | is_fresh) & ~is_fresh;
  }

  /// For the writer: frees the older value that `write` was left with.
  void release() { copies_[writers_] = {}; }

  /// Moves `read` on to the newest value, and says whether that is another.
  bool refresh() noexcept {
    if ((spare_ & is_fresh) == 0) return false;
    readers_ = spare_.exchange(readers_) & ~is_fresh;
    return true;
  }
  const T& read() const noexcept { return copies_[readers_]; }

 private:
  static constexpr unsigned is_fresh = 4;

  std::array<T, 3> copies_;
  unsigned writers_ = 0;
  unsigned readers_ = 1;
  std::atomic<unsigned> spare_ = 2;
};

}  // namespace motoric
