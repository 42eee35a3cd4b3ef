#include "checkpoint/checkpoint.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "checkpoint/format.h"
#include "checkpoint/integrity/check.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/numpy/npz_file.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/locate.h"
#include "checkpoint/orbax/tree_reader.h"
#include "checkpoint/safetensors/file.h"
#include "core/text.h"

namespace motoric {
namespace {

void report(const std::vector<std::string>& problems, const OnDamage& on_damage) {
  if (!on_damage && !problems.empty()) throw Error(join(problems, "\n"));
  for (const std::string& problem : problems) on_damage(Error(printable(problem)));
}

flat::Opened open_any(const std::filesystem::path& path, const Notes& notes,
                      const OnDamage& on_damage, bool is_sealed) {
  flat::Opened opened;
  const Format format = orbax::is_folder(path) ? Format::orbax : format_of(path);
  if (format == Format::safetensors) opened = safetensors::open_file(path);
  if (format == Format::npz) opened = open_npz_tree(path);
  const bool is_flat = format == Format::safetensors || format == Format::npz;
  bool lacks_digests = false;
  try {
    if (!is_flat) opened.digests = integrity::read_digests(path);
    lacks_digests = is_sealed && !opened.digests;
  } catch (const Error& error) {
    report({error.what()}, on_damage);
  }
  // Before any of these files is parsed, so that the error names the true cause.
  if (is_sealed && opened.digests) {
    report(integrity::find_altered_files(path, *opened.digests, on_damage != nullptr), on_damage);
  }
  if (!is_flat) opened.index = orbax::open_tree(path, notes, on_damage, lacks_digests);
  return opened;
}

}  // namespace

struct Checkpoint::Impl {
  orbax::Location location;
  std::vector<Leaf> leaves;
  std::vector<std::shared_ptr<const ArraySource>> sources;  ///< one for each leaf
  std::optional<integrity::Digests> digests;
  /// One for each leaf, or none. If the tree is altered, nothing tells which array had which hash:
  /// they are then sorted, and an array that has any of them is sound.
  std::vector<integrity::Hash> hashes;
  bool is_altered = false;

  static std::shared_ptr<const Impl> open(const std::filesystem::path& path, const Notes& notes,
                                          const OnDamage& on_damage, bool is_sealed) {
    auto impl = std::make_shared<Impl>(Impl{orbax::locate(path, notes)});
    try {
      auto [index, saved] = open_any(impl->location.path, notes, on_damage, is_sealed);
      impl->leaves.reserve(index.size());
      for (auto& [leaf, source] : index) {
        impl->leaves.push_back(std::move(leaf));
        impl->sources.push_back(std::move(source));
      }
      impl->digests = std::move(saved);
      if (impl->digests) impl->match_digests(on_damage);
    } catch (const Error& error) {
      impl->location.rethrow(error);
    }
    return impl;
  }

  void match_digests(const OnDamage& on_damage) {
    if (const auto problem = integrity::find_tree_change(location.path, *digests, leaves)) {
      is_altered = true;
      hashes = digests->arrays;
      std::ranges::sort(hashes);
      return report({*problem}, on_damage);
    }
    if (digests->arrays.empty()) return;
    auto next = digests->arrays.begin();
    for (const Leaf& leaf : leaves) hashes.push_back(leaf.is_array() ? *next++ : 0);
  }

  std::span<const integrity::Hash> hashes_for(std::size_t index) const {
    return is_altered ? std::span(hashes) : std::span(hashes).subspan(index, 1);
  }

  /// Takes one of `leaves` that is an array or, more slowly, a copy of one.
  std::size_t index_of(const Leaf& leaf) const {
    const Leaf* const first = leaves.data();
    const Leaf* const last = first + leaves.size();
    const bool is_own = !std::less{}(&leaf, first) && std::less{}(&leaf, last);
    const Leaf* const own = is_own ? &leaf : std::ranges::find(first, last, leaf.path, &Leaf::path);
    if (own != last && own->is_array() && !sources.empty()) return own - first;
    if (own != last && own->kind == LeafKind::unreadable) refuse(leaf, own->text);
    fail("{}: has no array '{}'", location.path.string(), join_path(leaf.path));
  }

  /// Runs `read`, and adds the leaf to its errors.
  template <class Read>
  auto reading(const Leaf& leaf, const Read& read) const {
    try {
      return read();
    } catch (const Unsupported& cause) {
      refuse(leaf, cause.what());
    } catch (const Error& error) {
      location.rethrow(Error(name_leaf(error.what(), join_path(leaf.path))));
    }
  }

  [[noreturn]] void refuse(const Leaf& leaf, std::string_view cause) const {
    fail_unsupported(location.path,
                     fmt::format("in the leaf '{}', {}", join_path(leaf.path), cause));
  }
};

Checkpoint::Checkpoint(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Checkpoint Checkpoint::open(const std::filesystem::path& path, const Notes& notes,
                            const OnDamage& on_damage) {
  return Checkpoint(Impl::open(path, notes, on_damage, true));
}

Checkpoint Checkpoint::open_unsealed(const std::filesystem::path& path, const Notes& notes) {
  return Checkpoint(Impl::open(path, notes, {}, false));
}

Checkpoint Checkpoint::without_values(std::filesystem::path location, std::vector<Leaf> leaves) {
  return Checkpoint(std::make_shared<const Impl>(Impl{{std::move(location)}, std::move(leaves)}));
}

const std::filesystem::path& Checkpoint::location() const { return impl_->location.path; }

const std::vector<Leaf>& Checkpoint::leaves() const { return impl_->leaves; }

void Checkpoint::check_present(std::span<const Leaf* const> leaves) const {
  PresenceCheck check;
  for (const Leaf* leaf : leaves) {
    if (!leaf->is_array()) continue;
    try {
      impl_->sources[impl_->index_of(*leaf)]->list_extents(check, join_path(leaf->path));
    } catch (const Unsupported& cause) {
      impl_->refuse(*leaf, cause.what());
    }
  }
  try {
    std::move(check).run(location());
  } catch (const Error& error) {
    impl_->location.rethrow(error);
  }
}

Array Checkpoint::read(const Leaf& leaf) const {
  const std::size_t index = impl_->index_of(leaf);
  return impl_->reading(leaf, [&] {
    Array array = impl_->sources[index]->read();
    if (!impl_->hashes.empty()) {
      integrity::check_array(location(), integrity::hash_bytes(array.bytes()),
                             impl_->hashes_for(index));
    }
    return array;
  });
}

ArrayStream Checkpoint::stream(const Leaf& leaf) const { return {leaf, stream_bytes(leaf)}; }

ByteStream Checkpoint::stream_bytes(const Leaf& leaf) const {
  const std::size_t index = impl_->index_of(leaf);
  ByteStream bytes = impl_->reading(leaf, [&] { return impl_->sources[index]->stream(); });
  if (!impl_->hashes.empty()) {
    bytes = integrity::checked_stream(location(), std::move(bytes), leaf.byte_size(),
                                      impl_->hashes_for(index));
  }
  return [impl = impl_, index, bytes = std::move(bytes)](std::span<std::byte> output) {
    impl->reading(impl->leaves[index], [&] { bytes(output); });
  };
}

std::vector<Array> Checkpoint::read_all() const {
  std::vector<const Leaf*> wanted;
  for (const Leaf& leaf : leaves()) {
    if (leaf.is_array() || leaf.kind == LeafKind::unreadable) wanted.push_back(&leaf);
  }
  check_present(wanted);
  std::ranges::sort(wanted, std::greater{}, &Leaf::byte_size);  // so that all end together
  std::vector<Array> arrays(leaves().size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < wanted.size(); i = next++) {
      arrays[wanted[i] - leaves().data()] = read(*wanted[i]);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 <
         std::min<std::size_t>(std::thread::hardware_concurrency(), wanted.size())) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return arrays;
}

const integrity::Digests* Checkpoint::digests() const {
  return impl_->digests ? &*impl_->digests : nullptr;
}

}  // namespace motoric
