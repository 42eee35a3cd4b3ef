#pragma once

#include <concepts>
#include <functional>
#include <span>
#include <string_view>

#include "checkpoint/output_tree.h"
#include "optim/cluster.h"

namespace motoric::optim {

/// "opt_state/1/count" as a path, in which numbers are the indices of a sequence.
Path path_of(std::string_view text);
Path operator/(Path path, const Path& below);

/// Null if the checkpoint has no such leaf.
const Leaf* find_leaf(const Checkpoint& checkpoint, std::string_view path);

/// A tree whose values are members of running objects. These describe their state once, and it is
/// both saved and restored by that description. They must outlive the tree and its `output`.
class LiveTree {
 public:
  template <class T>
  void add(Path path, std::span<T> values, Shape shape, LeafKind kind = LeafKind::jax_array) {
    entries_.push_back(
        {{std::move(path), kind, dtype_of<T>(), std::move(shape)}, std::as_writable_bytes(values)});
  }
  template <class T>
  void add(Path path, std::vector<T>& values) {
    add(std::move(path), std::span(values), {values.size()});
  }
  template <class T>
  void add(Path path, T& value, LeafKind kind = LeafKind::jax_array) {
    add(std::move(path), std::span(&value, 1), {}, kind);
  }
  void add_none(Path path) { entries_.push_back({{std::move(path)}}); }

  OutputTree output() const;

  /// Where a leaf lies in a checkpoint, or an empty text if it is to keep its value.
  using Locate = std::function<std::string(const std::string& path)>;
  /// Floats may be stored in another width, as may a single integer. Throws for a leaf that is
  /// missing, misshapen or not finite.
  void restore(const Checkpoint& checkpoint, const Locate& locate = {}) const;

  // For a tree whose leaves all have a row for each of some items, of which a process holds its
  // share.
  /// The leader gets all the rows, and the others none.
  OutputTree gather(Cluster& cluster, std::size_t items) const;
  void restore(const Checkpoint& checkpoint, const Share& share) const;

 private:
  struct Entry {
    Leaf leaf;
    std::span<std::byte> bytes;
  };

  template <class T>
  static constexpr DType dtype_of() {
    if constexpr (std::same_as<T, std::byte>)
      return DType::uint8;
    else if constexpr (std::same_as<T, bool>)
      return DType::boolean;
    else if constexpr (std::floating_point<T>)
      return sizeof(T) == 4 ? DType::float32 : DType::float64;
    else if constexpr (std::signed_integral<T>)
      return sizeof(T) == 4 ? DType::int32 : DType::int64;
    else
      return sizeof(T) == 4 ? DType::uint32 : DType::uint64;
  }

  void restore(const Checkpoint& checkpoint, const Locate& locate, const Share* share) const;

  std::vector<Entry> entries_;
};

}  // namespace motoric::optim
