#include "optim/live_tree.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "core/text.h"

namespace motoric::optim {
namespace {

/// The stored elements as those of `wanted`, or an explanation.
Array convert(Array stored, const Leaf& wanted,
              const std::function<void(std::string_view)>& refuse) {
  if (stored.shape() != wanted.shape) {
    refuse(fmt::format("has shape {}, but should have {}", format_shape(stored.shape()),
                       format_shape(wanted.shape)));
  }
  if (wanted.dtype == DType::float32) {
    if (stored.dtype() == DType::int8) refuse("is rounded to int8");
    Array floats = to_float32(std::move(stored));
    if (find_non_finite(floats.floats()) < floats.size()) refuse("is not finite");
    return floats;
  }
  if (stored.dtype() == wanted.dtype) {
    for (std::size_t i = 0; wanted.dtype == DType::float64 && i < stored.size(); ++i) {
      if (!std::isfinite(decode_element(DType::float64, &stored.bytes()[i * sizeof(double)])))
        refuse("is not finite");
    }
    return stored;
  }

  const double value =
      stored.size() == 1 ? decode_element(stored.dtype(), stored.bytes().data()) : NAN;
  const double limit = wanted.dtype == DType::boolean
                           ? 2
                           : std::ldexp(1, 8 * static_cast<int>(item_size(wanted.dtype)) - 1);
  if (wanted.dtype == DType::float64 || value < 0 || value >= limit || value != std::floor(value)) {
    refuse(fmt::format("is {}, but should be {}", dtype_name(stored.dtype()),
                       dtype_name(wanted.dtype)));
  }
  Array narrow(wanted.dtype, wanted.shape);
  const auto whole = static_cast<std::uint64_t>(value);
  std::memcpy(narrow.bytes().data(), &whole, narrow.bytes().size());  // its low bytes
  return narrow;
}

}  // namespace

Path path_of(std::string_view text) {
  Path path;
  for (const std::string_view key : split(text, '/'))
    path.push_back({std::string(key), parse_digits(key).has_value()});
  return path;
}

Path operator/(Path path, const Path& below) {
  path.insert(path.end(), below.begin(), below.end());
  return path;
}

const Leaf* find_leaf(const Checkpoint& checkpoint, std::string_view path) {
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (join_path(leaf.path) == path) return &leaf;
  }
  return nullptr;
}

OutputTree LiveTree::output() const {
  OutputTree tree;
  for (const Entry& entry : entries_) {
    tree.push_back({entry.leaf, [bytes = entry.bytes]() -> ByteStream {
                      return [left = bytes](std::span<std::byte> piece) mutable {
                        std::ranges::copy(left.first(piece.size()), piece.begin());
                        left = left.subspan(piece.size());
                      };
                    }});
  }
  return tree;
}

OutputTree LiveTree::gather(Cluster& cluster, std::size_t items) const {
  Cluster::Counts sent(cluster.size());
  Cluster::Counts received(cluster.size());
  sent[0] = cluster.share_of(items).size;
  for (std::size_t rank = 0; cluster.leads() && rank < cluster.size(); ++rank)
    received[rank] = cluster.share_of(items, rank).size;

  OutputTree tree;
  for (const auto& [leaf, bytes] : entries_) {
    Shape shape = leaf.shape;
    shape[0] = cluster.leads() ? items : 0;
    Array all(leaf.dtype, shape);
    cluster.exchange(bytes.size() / sent[0], bytes, sent, all.bytes(), received);
    tree.push_back(OutputLeaf::of(leaf.path, std::move(all), leaf.kind));
  }
  return tree;
}

void LiveTree::restore(const Checkpoint& checkpoint, const Locate& locate) const {
  restore(checkpoint, locate, nullptr);
}

void LiveTree::restore(const Checkpoint& checkpoint, const Share& share) const {
  restore(checkpoint, {}, &share);
}

void LiveTree::restore(const Checkpoint& checkpoint, const Locate& locate,
                       const Share* share) const {
  std::unordered_map<std::string, const Leaf*> stored;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (leaf.is_array()) stored.emplace(join_path(leaf.path), &leaf);
  }
  for (const auto& [leaf, bytes] : entries_) {
    const std::string path = locate ? locate(join_path(leaf.path)) : join_path(leaf.path);
    if (leaf.is_empty() || path.empty()) continue;
    const auto refuse = [&](std::string_view problem) {
      fail("{}: {} {}, so training cannot go on from here; use an earlier step or another copy",
           checkpoint.location().string(), path, problem);
    };
    if (!stored.contains(path)) refuse("is missing");
    Leaf whole = leaf;
    if (share != nullptr) whole.shape[0] = share->total;
    const Array values = convert(checkpoint.read(*stored.at(path)), whole, refuse);
    const std::size_t skipped = share != nullptr ? share->first * (bytes.size() / share->size) : 0;
    std::ranges::copy(values.bytes().subspan(skipped, bytes.size()), bytes.begin());
  }
}

}  // namespace motoric::optim
