#include "checkpoint/safetensors/file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/input_file.h"
#include "checkpoint/limits.h"
#include "checkpoint/plain_array.h"
#include "checkpoint/safetensors/header.h"
#include "core/json.h"

namespace motoric::safetensors {
namespace {

namespace fs = std::filesystem;

// Either key demands the other, so no single flipped bit can turn checking off.
constexpr const char* tree_key = "motoric_tree";
constexpr const char* digests_key = "motoric_digests";

/// The most that the format's own library reads.
constexpr std::size_t max_header_bytes = 100'000'000;

std::optional<flat::Record> record_in(Header& header) {
  auto& metadata = header.metadata;
  if (!metadata.contains(tree_key) && !metadata.contains(digests_key)) return std::nullopt;
  return flat::Record{std::move(metadata[tree_key]), std::move(metadata[digests_key])};
}

IndexedLeaf index_tensor(const SharedPath& file, const Tensor& tensor) {
  Leaf leaf{{{tensor.name}}, LeafKind::numpy_array, tensor.dtype, tensor.shape};
  if (!tensor.unsupported.empty()) {
    return {{.path = leaf.path, .kind = LeafKind::unreadable, .text = tensor.unsupported}};
  }
  const std::vector<Extent> parts{{file, tensor.offset, tensor.size}};
  return {leaf, std::make_shared<PlainArray>(leaf, parts)};
}

/// The members of the header, each after a comma, for arrays that lie in this order.
std::string describe_tensors(const std::vector<const OutputLeaf*>& arrays,
                             const std::vector<std::size_t>& order) {
  std::string text;
  std::uint64_t end = 0;
  for (const std::size_t i : order) {
    const Leaf& leaf = arrays[i]->leaf;
    const std::string name = join_path(leaf.path);
    if (name == metadata_key) unsupported("safetensors reserves the name '{}'", name);
    const std::optional<std::string_view> code = type_code(leaf.dtype);
    if (!code) flat::refuse_dtype(leaf, "safetensors");
    text +=
        fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", Json(name).dump(),
                    *code, format_shape(leaf.shape), end, end + leaf.byte_size());
    end += leaf.byte_size();
  }
  return text;
}

/// With its length, and padded so that the elements are aligned.
std::string encode_header(const flat::Record& record, std::string_view tensors) {
  const Json metadata{{tree_key, record.tree}, {digests_key, record.digests}};
  std::string text = fmt::format(R"({{"{}":{}{}}})", metadata_key, metadata.dump(), tensors);
  text.append(7 - (text.size() + 7) % 8, ' ');
  const std::uint64_t length = text.size();
  if (length > max_header_bytes) unsupported("its leaves are too many for a safetensors header");
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

}  // namespace

flat::Opened open_file(const fs::path& file) {
  InputFile input(file);
  return parse_from(file, [&] {
    Header header = decode_header(input.map());
    const auto path = std::make_shared<const fs::path>(file);
    TreeIndex arrays;
    for (const Tensor& tensor : header.tensors) arrays.push_back(index_tensor(path, tensor));
    return flat::decode(std::move(arrays), record_in(header));
  });
}

void write_file(const fs::path& file, const OutputTree& tree,
                std::vector<integrity::FileDigest> side_files) {
  std::vector<const OutputLeaf*> arrays;
  integrity::TreeHasher tree_hasher;
  for (const OutputLeaf& entry : tree) {
    tree_hasher.add(entry.leaf);
    if (entry.leaf.is_array()) arrays.push_back(&entry);
  }
  // The format allows no gaps, so the widest types go first, and every array is aligned.
  std::vector<std::size_t> order(arrays.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](std::size_t i) {
    return std::pair(item_size(arrays[i]->leaf.dtype), arrays.size() - i);
  });
  const std::string tensors = describe_tensors(arrays, order);
  const std::string record = flat::encode_tree(tree);
  integrity::Digests digests{tree_hasher.result(), std::vector<integrity::Hash>(arrays.size()),
                             std::move(side_files)};
  const auto header = [&] { return encode_header({record, encode_digests(digests)}, tensors); };

  NewFile output(file);
  output.append(header());
  for (const std::size_t i : order) {
    integrity::Hasher hasher;
    ArrayStream stream = arrays[i]->stream();
    for (auto piece = stream.next(); !piece.empty(); piece = stream.next()) {
      hasher.add(piece);
      output.append(piece);
    }
    digests.arrays[i] = hasher.result();
  }
  output.rewrite(0, header());
  output.finish();
}

}  // namespace motoric::safetensors
