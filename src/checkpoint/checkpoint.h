#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "checkpoint/array_stream.h"
#include "core/array.h"
#include "core/error.h"
#include "core/tree.h"

namespace motoric {

namespace integrity {
struct Digests;
}

/// One saved tree, in any layout that Orbax or Flax has written, or as safetensors or npz. Opening
/// reads the description of the tree; an array is read only when asked for. If the tree has
/// digests, opening checks it and its side files, and reading checks the array. Nothing is ever
/// written, and threads may share it.
class Checkpoint {
 public:
  /// Takes a run, step or item folder, or a single file. `notes` hears which step or item was
  /// chosen where there were several, and of anything odd that was tolerated.
  /// `on_damage`, if given, hears of each leaf that cannot even be described, and the tree is then
  /// opened without it. It also hears of each altered file, even one that no load reads.
  static Checkpoint open(const std::filesystem::path& path, const Notes& notes,
                         const std::function<void(const Error&)>& on_damage = {});
  /// For sealing: side files are not checked, and the digests may be lost.
  static Checkpoint open_unsealed(const std::filesystem::path& path, const Notes& notes);
  /// A tree that is only described: none of its arrays can be read.
  static Checkpoint without_values(std::filesystem::path location, std::vector<Leaf> leaves);

  /// The tree directory or msgpack file that the path led to: the path as typed, with the chosen
  /// step and item appended.
  const std::filesystem::path& location() const;

  /// In the order in which the tree was saved, with the entries of a sequence in numeric order.
  const std::vector<Leaf>& leaves() const;

  /// Throws unless all the bytes of these leaves are there, and lists every file that is absent or
  /// cut short. It reads none of them.
  void check_present(std::span<const Leaf* const> leaves) const;

  /// The elements, as stored, of one of `leaves()` that is an array.
  Array read(const Leaf& leaf) const;
  /// The same elements a piece at a time, with the same checks, in memory that does not grow with
  /// the array.
  ArrayStream stream(const Leaf& leaf) const;
  ByteStream stream_bytes(const Leaf& leaf) const;
  /// An array for each of `leaves()`, empty for one that is no array. It uses every core.
  std::vector<Array> read_all() const;

  /// Null if none were saved with the tree.
  const integrity::Digests* digests() const;

 private:
  struct Impl;
  explicit Checkpoint(std::shared_ptr<const Impl> impl);
  std::shared_ptr<const Impl> impl_;
};

}  // namespace motoric
