#include "checkpoint/orbax/outline.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/extent.h"
#include "checkpoint/limits.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;
using Origin = Outline::Origin;
using JsonPath = std::span<const std::string>;

constexpr std::size_t npos = std::string_view::npos;

/// Goes by the first of the two keys in the text.
std::optional<Origin> find_origin(std::string_view text) {
  const std::size_t tree = text.find("\"tree_metadata\"");
  const std::size_t arrays = text.find("\"array_metadatas\"");
  if (tree == npos && arrays == npos) return std::nullopt;
  return tree < arrays ? Origin::tree_metadata : Origin::array_metadatas;
}

/// The text from the first `{"` to the last `}`. Blanks stand for what came before, so that an
/// error still gives the right line.
std::string isolate_object(std::string_view text) {
  const auto opens_object = [&](std::size_t at) {
    return text.substr(std::min(text.find_first_not_of(" \t\r\n", at + 1), text.size()))
        .starts_with('"');
  };
  std::size_t start = text.find('{');
  while (start != npos && !opens_object(start)) start = text.find('{', start + 1);
  const std::size_t end = text.rfind('}');
  if (start == npos || end == npos || end < start) return std::string(text);
  std::string object(text.substr(0, end + 1));
  std::replace_if(object.begin(), object.begin() + start, [](char c) { return c != '\n'; }, ' ');
  return object;
}

Outline outline_tree(std::string_view json, std::string_view source) {
  Outline outline{Origin::tree_metadata};
  for (TreeMetadata::Entry& entry : decode_tree_metadata(json, source).entries) {
    outline.leaves.push_back(
        {std::move(entry.path), kind_of(entry.value_type).value_or(LeafKind::numpy_array)});
    outline.write_shapes.push_back(std::move(entry.write_shape));
  }
  return outline;
}

Path split_name(std::string_view name) {
  limits::tree_depth.check(std::ranges::count(name, '.') + 1, "its tree");
  Path path;
  for (const std::string_view key : split(name, '.')) path.push_back({std::string(key)});
  return path;
}

/// {"array_metadatas": [{"array_metadata": {"param_name", "write_shape", "ext_metadata"}}, ...]}
Outline outline_arrays(std::string_view json, std::string_view source) {
  Outline outline{Origin::array_metadatas};
  std::optional<std::string> position;
  std::size_t keys = 0;
  scan_json(json, source, [&](JsonPath path, const Json& value) {
    if (path.size() < 4 || path[0] != "array_metadatas") return;
    if (std::exchange(position, path[1]) != path[1]) {
      limits::leaves.check(outline.leaves.size() + 1, "its tree");
      outline.leaves.push_back({.kind = LeafKind::jax_array});
      outline.write_shapes.emplace_back();
    }
    Leaf& leaf = outline.leaves.back();
    if (path[3] == "write_shape") extend_write_shape(outline.write_shapes.back(), value);
    if (!value.is_string()) return;
    if (path.back() == "random_key_impl") value.get_to(leaf.prng_impl);
    if (path[3] != "param_name") return;
    leaf.path = split_name(value.get<std::string>());
    keys += leaf.path.size();
    limits::index_bytes.check(keys * sizeof(Key), "its index");
  });
  if (outline.leaves.empty()) malformed("it lists no array");
  if (std::ranges::any_of(outline.leaves, &Path::empty, &Leaf::path)) {
    malformed("an array has no 'param_name'");
  }
  return outline;
}

/// Binary formats have a zero byte early on, and of text only UTF-16 has.
bool starts_as_outline(const Extent& file) {
  constexpr std::uint64_t enough = std::uint64_t{64} << 10U;
  std::string start = file.slice(0, std::min(file.size(), enough)).read(enough);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) std::erase(start, '\0');
  return start.find('\0') == npos && find_origin(start);
}

}  // namespace

Outline decode_outline(std::string_view text, std::string_view source) {
  const std::string json = isolate_object(text);
  return find_origin(json) == Origin::array_metadatas ? outline_arrays(json, source)
                                                      : outline_tree(json, source);
}

std::optional<Outline> read_outline(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  const Extent file = Extent::whole_file(path);
  if (!starts_as_outline(file)) return std::nullopt;
  return parse_from(path, [&] {
    limits::metadata_bytes.check(file.size(), "its size");
    return decode_outline(read_text_file(path, limits::metadata_bytes), path.string());
  });
}

}  // namespace motoric::orbax
