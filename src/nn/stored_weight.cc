#include "nn/stored_weight.h"

#include <algorithm>

namespace motoric::nn {
namespace {

/// `stored` is the leaf's elements from `first` on.
Array checked_floats(Array stored, std::size_t first, const Checkpoint& checkpoint,
                     const Leaf& leaf, Domain domain) {
  Array array = to_float32(std::move(stored));
  const std::span<const float> values = array.floats();
  const auto refuse = [&](std::size_t index, std::string_view expected) {
    fail(
        "{}: {} holds {} at {}, but must be {}; training diverged or the file is damaged, so use "
        "an earlier step or another copy",
        checkpoint.location().string(), join_path(leaf.path), values[index],
        format_position(first + index, leaf.shape), expected);
  };
  if (const std::size_t index = find_non_finite(values); index < values.size())
    refuse(index, "finite");
  for (std::size_t index = 0; domain != Domain::any && index < values.size(); ++index) {
    if (domain == Domain::not_zero && values[index] == 0) refuse(index, "other than zero");
    if (domain == Domain::not_negative && values[index] < 0) refuse(index, "zero or more");
  }
  return array;
}

}  // namespace

Array load_weight(const Checkpoint& checkpoint, const Leaf& leaf, Domain domain) {
  return checked_floats(checkpoint.read(leaf), 0, checkpoint, leaf, domain);
}

Array PartReader::load(std::size_t first, const Shape& shape, Domain domain) try {
  const std::scoped_lock lock(mutex_);
  if (stream_ && first < position_) skip_to(element_count(leaf_.shape));
  if (!stream_ || first < position_) {
    stream_ = checkpoint_.stream_bytes(leaf_);
    position_ = 0;
  }
  skip_to(first);
  Array stored(leaf_.dtype, shape);
  stream_(stored.bytes());
  position_ += stored.size();
  return checked_floats(std::move(stored), first, checkpoint_, leaf_, domain);
} catch (const Error&) {
  const std::scoped_lock lock(mutex_);
  stream_ = nullptr;  // it is at no known place
  throw;
}

void PartReader::finish() {
  const std::scoped_lock lock(mutex_);
  if (stream_) skip_to(element_count(leaf_.shape));
  stream_ = nullptr;
}

void PartReader::skip_to(std::size_t element) {
  Array ignored(leaf_.dtype, {std::min(ArrayStream::piece_elements, element - position_)});
  while (position_ < element) {
    const std::size_t count = std::min(ignored.size(), element - position_);
    stream_(ignored.bytes().first(count * item_size(leaf_.dtype)));
    position_ += count;
  }
}

}  // namespace motoric::nn
