#include "nn/stored_weight.h"

#include <algorithm>

namespace motoric::nn {
namespace {

std::optional<Array> read_scale(const Checkpoint& checkpoint, const Leaf& leaf) {
  const Leaf* const scale = find_scale(checkpoint, leaf);
  return scale == nullptr ? std::nullopt : std::optional(to_float32(checkpoint.read(*scale)));
}

/// `values` are the elements of an array of this shape, from `first` on.
void apply_scale(std::span<float> values, std::size_t first, const Shape& shape,
                 const Array& scale) {
  const auto axis = std::ranges::mismatch(shape, scale.shape()).in1;
  const std::size_t length = axis == shape.end() ? 1 : *axis;
  const std::size_t inner = axis == shape.end() ? 1 : element_count({axis + 1, shape.end()});
  for (std::size_t done = 0; done < values.size();) {
    const std::size_t at = first + done;
    const float* const factors = &scale.floats()[at / inner / length * inner + at % inner];
    const std::size_t run = std::min(inner - at % inner, values.size() - done);
    for (std::size_t i = 0; i < run; ++i) values[done++] *= factors[i];
  }
}

/// `stored` is the leaf's elements from `first` on.
Array checked_floats(Array stored, const std::optional<Array>& scale, std::size_t first,
                     const Checkpoint& checkpoint, const Leaf& leaf, Domain domain) {
  Array array = to_float32(std::move(stored));
  if (scale) apply_scale(array.floats(), first, leaf.shape, *scale);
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

Path scale_path(Path weight) {
  const bool is_nnx = weight.size() > 1 && weight.back().name == "value";
  Key& key = weight.rbegin()[is_nnx ? 1 : 0];
  key = {key.name + "_scale"};
  return weight;
}

const Leaf* find_scale(const Checkpoint& checkpoint, const Leaf& leaf) {
  if (leaf.dtype != DType::int8 || leaf.path.empty()) return nullptr;
  const Path path = scale_path(leaf.path);
  const auto found = std::ranges::find_if(checkpoint.leaves(), [&](const Leaf& other) {
    return std::ranges::equal(other.path, path, {}, &Key::name, &Key::name);
  });
  if (found == checkpoint.leaves().end() || !found->is_array() ||
      found->shape.size() != leaf.shape.size())
    return nullptr;
  Shape spread = found->shape;
  if (const auto [own, other] = std::ranges::mismatch(spread, leaf.shape);
      own != spread.end() && *own == 1)
    *own = *other;
  return spread == leaf.shape ? &*found : nullptr;
}

std::unordered_set<const Leaf*> list_scales(const Checkpoint& checkpoint) {
  std::unordered_set<const Leaf*> scales;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (const Leaf* const scale = find_scale(checkpoint, leaf)) scales.insert(scale);
  }
  return scales;
}

Array load_weight(const Checkpoint& checkpoint, const Leaf& leaf, Domain domain) {
  return checked_floats(checkpoint.read(leaf), read_scale(checkpoint, leaf), 0, checkpoint, leaf,
                        domain);
}

Array PartReader::load(std::size_t first, const Shape& shape, Domain domain) try {
  const std::scoped_lock lock(mutex_);
  if (stream_ && first < position_) skip_to(element_count(leaf_.shape));
  if (!stream_ || first < position_) {
    stream_ = checkpoint_.stream_bytes(leaf_);
    position_ = 0;
    scale_ = read_scale(checkpoint_, leaf_);
  }
  skip_to(first);
  Array stored(leaf_.dtype, shape);
  stream_(stored.bytes());
  position_ += stored.size();
  return checked_floats(std::move(stored), scale_, first, checkpoint_, leaf_, domain);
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
