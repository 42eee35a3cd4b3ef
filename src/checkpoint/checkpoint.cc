#include "checkpoint/checkpoint.h"

#include <algorithm>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/orbax/locate.h"
#include "checkpoint/orbax/tree_reader.h"

namespace motoric {

struct Checkpoint::Impl {
  orbax::Location location;
  std::vector<Leaf> leaves;
  std::vector<std::shared_ptr<const ArraySource>> sources;  ///< one for each leaf

  /// Takes one of `leaves` or, more slowly, a copy of one.
  const ArraySource& source_of(const Leaf& leaf) const {
    const Leaf* const first = leaves.data();
    const Leaf* const last = first + leaves.size();
    const bool is_own = !std::less{}(&leaf, first) && std::less{}(&leaf, last);
    const Leaf* const own = is_own ? &leaf : std::ranges::find(first, last, leaf.path, &Leaf::path);
    if (own != last && own->is_array() && !sources.empty()) return *sources[own - first];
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
  auto impl = std::make_shared<Impl>();
  impl->location = orbax::locate(path, notes);
  try {
    TreeIndex index = orbax::open_tree(impl->location.path, notes, on_damage);
    impl->leaves.reserve(index.size());
    for (auto& [leaf, source] : index) {
      impl->leaves.push_back(std::move(leaf));
      impl->sources.push_back(std::move(source));
    }
  } catch (const Error& error) {
    impl->location.rethrow(error);
  }
  return Checkpoint(std::move(impl));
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
      impl_->source_of(*leaf).list_extents(check, join_path(leaf->path));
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
  const ArraySource& source = impl_->source_of(leaf);
  return impl_->reading(leaf, [&] { return source.read(); });
}

ArrayStream Checkpoint::stream(const Leaf& leaf) const {
  const ArraySource& source = impl_->source_of(leaf);
  ByteStream bytes = impl_->reading(leaf, [&] { return source.stream(); });
  return {leaf, [impl = impl_, leaf, bytes = std::move(bytes)](std::span<std::byte> output) {
            impl->reading(leaf, [&] { bytes(output); });
          }};
}

}  // namespace motoric
