#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "checkpoint/graph_file.h"
#include "checkpoint/writer.h"
#include "core/text.h"

namespace motoric::python {
namespace {

namespace fs = std::filesystem;

/// By LeafKind.
constexpr std::array<std::string_view, 8> kind_names{"jax",  "numpy", "scalar", "str",
                                                     "none", "dict",  "list",   "tuple"};

using Keys = std::vector<std::variant<std::size_t, std::string>>;
/// The path, the kind, a string's text or an array's dtype, and an array's shape and bytes.
using GivenLeaf = std::tuple<Keys, std::string, std::string, Shape, Block>;

nb::list read_tree(const fs::path& path) {
  auto [checkpoint, arrays] = unlocked([&](const Notes& notes) {
    const Checkpoint opened = Checkpoint::open(path, notes);
    for (const Leaf& leaf : opened.leaves()) {
      if (leaf.kind == LeafKind::unreadable)
        fail("{}: {} cannot be read: {}", opened.location().string(), join_path(leaf.path),
             leaf.text);
    }
    return std::pair(opened, opened.read_all());
  });
  nb::list leaves;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Leaf& leaf = checkpoint.leaves()[i];
    Keys keys;
    for (const Key& key : leaf.path) {
      const std::optional<std::uint64_t> index =
          key.is_index ? parse_digits(key.name) : std::nullopt;
      keys.push_back(index ? Keys::value_type(*index) : key.name);
    }
    leaves.append(nb::make_tuple(
        keys, std::string(kind_names.at(static_cast<std::size_t>(leaf.kind))),
        leaf.is_array() ? std::string(dtype_name(leaf.dtype)) : leaf.text, leaf.shape,
        leaf.is_array() ? to_numpy(std::move(arrays[i]), false) : nb::none()));
  }
  return leaves;
}

OutputLeaf to_output(const GivenLeaf& given) {
  const auto& [keys, kind, text, shape, block] = given;
  Leaf leaf{.kind = static_cast<LeafKind>(std::ranges::find(kind_names, kind) - kind_names.begin()),
            .shape = shape};
  for (const auto& key : keys) {
    const auto* const index = std::get_if<std::size_t>(&key);
    leaf.path.push_back(index != nullptr ? Key{std::to_string(*index), true}
                                         : Key{std::get<std::string>(key)});
  }
  if (!leaf.is_array()) {
    leaf.text = text;
    return {leaf};
  }
  const std::optional<DType> dtype = find_dtype(text);
  if (!dtype) fail("{} is of the type {}, which no checkpoint holds", join_path(leaf.path), text);
  leaf.dtype = *dtype;
  if (leaf.byte_size() != block.nbytes()) fail("{} does not fit its shape", join_path(leaf.path));
  return {leaf, [first = static_cast<const std::byte*>(block.data())] {
            return [next = first](std::span<std::byte> piece) mutable {
              std::copy_n(std::exchange(next, next + piece.size()), piece.size(), piece.begin());
            };
          }};
}

void write_tree(const fs::path& path, const std::vector<GivenLeaf>& leaves,
                const std::map<std::string, std::string>& texts, bool overwrite) {
  unlocked([&](const Notes&) {
    OutputTree tree;
    std::ranges::transform(leaves, std::back_inserter(tree), to_output);
    std::vector<SideFile> files;
    files.reserve(texts.size());
    for (const auto& [name, text] : texts) files.push_back({name, text});
    if (format_of(path) == Format::orbax) {
      save_checkpoint(path, {.items = {{"", std::move(tree)}}, .files = std::move(files)},
                      {overwrite});
    } else {
      save_file(path, std::move(tree), files, {overwrite});
    }
    return true;
  });
}

}  // namespace

void bind_trees(nb::module_& module) {
  module.attr("graph_file_name") = std::string(graph_file_name);
  module.def("read_tree", read_tree);
  module.def("write_tree", write_tree);
}

}  // namespace motoric::python
