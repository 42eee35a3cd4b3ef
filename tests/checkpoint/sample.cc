#include "sample.h"

#include "checkpoint/digest.h"
#include "core/text.h"

namespace motoric::test {

Path path_of(std::string_view text) {
  Path path;
  for (const std::string_view key : split(text, '/')) {
    const bool is_index = key.starts_with('#');
    path.push_back({std::string(key.substr(is_index ? 1 : 0)), is_index});
  }
  return path;
}

OutputTree sample_tree(float salt) {
  const auto array = [&](std::string_view path, DType dtype, const Shape& shape, LeafKind kind) {
    std::vector<float> values = scrambled(2 * element_count(shape) + 1);
    values[0] = salt;
    Array result(dtype, shape);
    std::ranges::copy(std::as_bytes(std::span(values)).first(result.bytes().size()),
                      result.bytes().begin());
    return OutputLeaf::of(path_of(path), std::move(result), kind);
  };
  OutputTree tree{
      array("params/kernel", DType::float32, {24, 20}, LeafKind::jax_array),
      array("opt/#1/mu", DType::float16, {3}, LeafKind::numpy_array),
      array("params/bias", DType::float32, {4}, LeafKind::jax_array),
      array("step", DType::int64, {}, LeafKind::scalar),
      array("nothing", DType::float32, {0, 3}, LeafKind::numpy_array),
      {{path_of("opt/#0"), LeafKind::none}},
      {{path_of("opt/#2"), LeafKind::empty_tuple}},
      {{path_of("empty/dict"), LeafKind::empty_dict}},
      {{path_of("empty/list"), LeafKind::empty_list}},
      {{.path = path_of("name"), .kind = LeafKind::string, .text = "caf\xc3\xa9 \"2\"\n"}},
      array("key", DType::uint32, {2}, LeafKind::jax_array),
  };
  tree.back().leaf.prng_impl = "threefry2x32";
  return tree;
}

Contents sample_step(float salt) {
  return {.items = {{"state", sample_tree(salt)}, {"ema", sample_tree(salt + 1)}},
          .files = {{"config/metadata", fmt::format("{{\n\"salt\": {}\n}}\n", salt)}}};
}

std::vector<std::string> describe_all(const Checkpoint& checkpoint) {
  std::vector<std::string> lines;
  for (const Leaf& leaf : checkpoint.leaves()) {
    std::string line;
    for (const Key& key : leaf.path) line += (key.is_index ? "#" : "/") + key.name;
    line += fmt::format(" {} {}{}", static_cast<int>(leaf.kind), leaf.text, leaf.prng_impl);
    if (leaf.is_array() || leaf.kind == LeafKind::unreadable) {
      line += fmt::format(" {} {} {}", dtype_name(leaf.dtype), format_shape(leaf.shape),
                          sha256(checkpoint.read(leaf).bytes()));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> describe_all(const fs::path& path) {
  return describe_all(Checkpoint::open(path, {}));
}

}  // namespace motoric::test
