#pragma once

#include <array>
#include <optional>

#include "checkpoint/output_tree.h"
#include "core/random.h"

namespace motoric::train::distill {

/// The original's replay buffer: the newest rows, each an observation and the chunk of actions from
/// it onward. Only the rows in use take memory.
class RingBuffer {
 public:
  enum Column : std::size_t { proprio, privileged, depth, actions };
  /// Something for each column.
  template <class T>
  using Columns = std::array<T, 4>;

  /// `shapes` are those of one row.
  RingBuffer(std::size_t capacity, Columns<Shape> shapes);

  std::size_t size() const { return rows_.size(); }

  /// Takes any number of rows. Once the buffer is full, each replaces the oldest.
  void add(const Columns<std::span<const float>>& rows);
  /// Fills a batch with rows drawn uniformly, with replacement. There must be some.
  void sample(Random& random, const Columns<std::span<float>>& batch) const;

  /// The leaves under `buffer`, with zeros in the rows not in use. They read this buffer.
  OutputTree output() const;

  /// The capacity of the checkpoint's buffer, unless it has none or an empty one.
  static std::optional<std::size_t> saved_capacity(const Checkpoint& checkpoint);
  /// Takes on that buffer, or as many of its newest rows as there is room for.
  void restore(const Checkpoint& checkpoint);

 private:
  std::size_t width(std::size_t column) const { return starts_[column + 1] - starts_[column]; }
  ByteStream stream(std::size_t column) const;

  std::size_t capacity_;
  Columns<Shape> shapes_;
  std::array<std::size_t, 5> starts_{};  ///< of each column in a row, and then the row's end
  std::vector<std::vector<float>> rows_;
  std::size_t next_ = 0;  ///< the original's `ptr`
};

}  // namespace motoric::train::distill
