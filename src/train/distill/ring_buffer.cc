#include "train/distill/ring_buffer.h"

#include <algorithm>

#include "optim/live_tree.h"

namespace motoric::train::distill {
namespace {

using optim::path_of;

constexpr RingBuffer::Columns<std::string_view> column_paths{
    "buffer/proprio_obs", "buffer/privileged_obs", "buffer/vision_obs", "buffer/action_chunks"};

Shape with_rows(std::size_t rows, Shape shape) {
  shape.insert(shape.begin(), rows);
  return shape;
}

OutputLeaf count_leaf(std::string_view path, std::size_t count) {
  const auto narrow = static_cast<std::int32_t>(count);
  Array array(DType::int32, {});
  std::ranges::copy(std::as_bytes(std::span(&narrow, 1)), array.bytes().begin());
  return OutputLeaf::of(path_of(path), std::move(array));
}

/// A negative one is larger than any capacity.
std::size_t read_count(const Checkpoint& checkpoint, std::string_view path) {
  std::int32_t count = 0;
  optim::LiveTree tree;
  tree.add(path_of(path), count);
  tree.restore(checkpoint);
  return static_cast<std::uint32_t>(count);
}

[[noreturn]] void refuse(const Checkpoint& checkpoint, const std::string& problem) {
  fail("{}: {}; to begin a run with an empty buffer, set restore_buffer to false",
       checkpoint.location().string(), problem);
}

}  // namespace

RingBuffer::RingBuffer(std::size_t capacity, Columns<Shape> shapes)
    : capacity_(capacity), shapes_(std::move(shapes)) {
  for (std::size_t column = 0; column < shapes_.size(); ++column)
    starts_[column + 1] = starts_[column] + element_count(shapes_[column]);
}

void RingBuffer::add(const Columns<std::span<const float>>& rows) {
  for (std::size_t i = 0; i < rows[0].size() / width(0); ++i) {
    if (next_ == rows_.size()) rows_.emplace_back(starts_.back());
    for (std::size_t column = 0; column < rows.size(); ++column)
      std::copy_n(&rows[column][i * width(column)], width(column), &rows_[next_][starts_[column]]);
    next_ = (next_ + 1) % capacity_;
  }
}

void RingBuffer::sample(Random& random, const Columns<std::span<float>>& batch) const {
  for (std::size_t i = 0; i < batch[0].size() / width(0); ++i) {
    const std::vector<float>& row = rows_[random.bits() % rows_.size()];
    for (std::size_t column = 0; column < batch.size(); ++column)
      std::copy_n(&row[starts_[column]], width(column), &batch[column][i * width(column)]);
  }
}

ByteStream RingBuffer::stream(std::size_t column) const {
  const std::size_t row_bytes = width(column) * sizeof(float);
  return [this, column, row_bytes, done = std::size_t{0}](std::span<std::byte> piece) mutable {
    while (!piece.empty() && done / row_bytes < size()) {
      const auto bytes = std::as_bytes(std::span(rows_[done / row_bytes]).subspan(starts_[column]));
      const std::size_t count = std::min(piece.size(), row_bytes - done % row_bytes);
      std::ranges::copy(bytes.subspan(done % row_bytes, count), piece.begin());
      piece = piece.subspan(count);
      done += count;
    }
    std::ranges::fill(piece, std::byte{});
  };
}

OutputTree RingBuffer::output() const {
  OutputTree tree;
  for (std::size_t column = 0; column < shapes_.size(); ++column) {
    tree.push_back({{path_of(column_paths[column]), LeafKind::jax_array, DType::float32,
                     with_rows(capacity_, shapes_[column])},
                    [this, column] { return stream(column); }});
  }
  tree.push_back(count_leaf("buffer/ptr", next_));
  tree.push_back(count_leaf("buffer/size", size()));
  return tree;
}

std::optional<std::size_t> RingBuffer::saved_capacity(const Checkpoint& checkpoint) {
  const Leaf* const first = optim::find_leaf(checkpoint, column_paths[0]);
  if (first == nullptr || first->shape.empty() ||
      optim::find_leaf(checkpoint, "buffer/size") == nullptr ||
      read_count(checkpoint, "buffer/size") == 0) {
    return std::nullopt;
  }
  return first->shape[0];
}

void RingBuffer::restore(const Checkpoint& checkpoint) {
  const std::optional<std::size_t> slots = saved_capacity(checkpoint);
  if (!slots) return;
  const std::size_t used = read_count(checkpoint, "buffer/size");
  const std::size_t next = read_count(checkpoint, "buffer/ptr");
  if (used > *slots || next >= *slots || (used < *slots && next != used)) {
    refuse(checkpoint,
           fmt::format("no buffer of {} rows has the size {} and the ptr {}", *slots,
                       static_cast<std::int32_t>(used), static_cast<std::int32_t>(next)));
  }
  const auto find_column = [&](std::size_t column) -> const Leaf& {
    const Leaf* const leaf = optim::find_leaf(checkpoint, column_paths[column]);
    const Shape wanted = with_rows(*slots, shapes_[column]);
    if (leaf != nullptr && leaf->is_array() && leaf->dtype == DType::float32 &&
        leaf->shape == wanted)
      return *leaf;
    refuse(checkpoint, fmt::format("{} is {}, but this run needs float32 {}", column_paths[column],
                                   leaf == nullptr ? "missing"
                                                   : fmt::format("{} {}", dtype_name(leaf->dtype),
                                                                 format_shape(leaf->shape)),
                                   format_shape(wanted)));
  };

  // The newest row goes just before `next_`. With an equal capacity, each keeps its place.
  const std::size_t kept = std::min(used, capacity_);
  rows_.assign(kept, std::vector<float>(starts_.back()));
  next_ = *slots == capacity_ ? next : kept % capacity_;
  for (std::size_t column = 0; column < shapes_.size(); ++column) {
    // It is read to the end, since only that checks the digest.
    const ByteStream read = checkpoint.stream_bytes(find_column(column));
    std::vector<float> values(width(column));
    for (std::size_t slot = 0; slot < *slots; ++slot) {
      read(std::as_writable_bytes(std::span(values)));
      const std::size_t age = (next + *slots - 1 - slot) % *slots;
      if (age >= kept) continue;
      if (find_non_finite(values) < values.size())
        refuse(checkpoint, fmt::format("row {} of {} is not finite", slot, column_paths[column]));
      std::ranges::copy(values, &rows_[(next_ + capacity_ - 1 - age) % capacity_][starts_[column]]);
    }
  }
}

}  // namespace motoric::train::distill
