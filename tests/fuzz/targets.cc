#include "targets.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

#include "bundle.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/msgpack/index.h"
#include "checkpoint/npz.h"
#include "checkpoint/numpy/npy.h"
#include "checkpoint/ocdbt/database.h"
#include "checkpoint/ocdbt/manifest.h"
#include "checkpoint/ocdbt/node.h"
#include "checkpoint/orbax/side_files.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "checkpoint/zarr/stored_array.h"

namespace motoric::fuzz {
namespace {

namespace fs = std::filesystem;

/// Tries every parser, and tells whether any of them ended without an Error.
template <class... Parsers>
bool any_accepts(const Parsers&... parsers) {
  bool accepted = false;
  const auto attempt = [&](const auto& parse) {
    try {
      parse();
      accepted = true;
    } catch (const Error&) {
      return;
    }
  };
  (attempt(parsers), ...);
  return accepted;
}

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

fs::path write_file(const fs::path& file, std::string_view content) {
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

/// The body of a manifest or of a node, or a bundle that is a database.
bool fuzz_ocdbt(std::string_view input, const fs::path& scratch) {
  const Bundle bundle = parse_bundle(input);
  if (bundle.empty()) {
    return any_accepts([&] { ocdbt::decode_manifest(input); }, [&] { ocdbt::decode_node(input); });
  }
  const fs::path folder = scratch / "database";
  write_bundle(bundle, folder);
  return any_accepts([&] {
    const ocdbt::Database database({&folder, 1});
    for (const char* key : {"a/0", "a/1", "b/0"}) {
      const std::optional<Extent> value = database.find(key);
      if (!value) continue;
      require(value->file()->lexically_normal().native().starts_with(folder.native()),
              "a value lies in its database's folder");
      value->read(input.size());
    }
  });
}

class BundleStore final : public Store {
 public:
  explicit BundleStore(Bundle bundle) : bundle_(std::move(bundle)) {}

  std::optional<Extent> find(std::string_view key) const override {
    const auto file = bundle_.find(std::string(key));
    if (file == bundle_.end()) return std::nullopt;
    return Extent::in_memory(origin_, file->second);
  }
  std::string explain_absent(std::string_view key) const override { return std::string(key); }

 private:
  Bundle bundle_;
  SharedPath origin_ = std::make_shared<const fs::path>();
};

/// A bundle of the file "metadata" and the chunks.
bool fuzz_zarr(std::string_view input, const fs::path& /*scratch*/) {
  Bundle bundle = parse_bundle(input);
  return any_accepts([&] {
    const auto metadata = std::make_shared<const zarr::Metadata>(
        zarr::decode_metadata(parse_json(bundle["metadata"], "metadata")));
    const zarr::StoredArray array(std::make_shared<BundleStore>(bundle), "", metadata, true);
    require(array.read().shape() == metadata->shape, "an array has the shape that it declares");
  });
}

bool fuzz_msgpack(std::string_view input, const fs::path& /*scratch*/) {
  return any_accepts([&] {
    for (const MsgpackLeaf& entry : index_msgpack(input)) {
      std::size_t bytes = entry.number.size();
      for (const std::string_view part : entry.parts) {
        require(input.data() <= part.data() && part.end() <= input.end(), "parts lie in the file");
        bytes += part.size();
      }
      require(bytes == entry.leaf.byte_size(), "the parts of an array fill it");
    }
  });
}

void read_npy(std::string_view input) {
  const std::size_t size = npy::header_size(input.substr(0, npy::preamble_bytes));
  const npy::Header header = npy::decode_header(input.substr(0, size));
  const std::string_view elements = input.substr(size);
  if (checked_byte_size(header.type.dtype, header.shape) > elements.size()) return;
  Array array = allocate_array(header.type.dtype, header.shape);
  std::ranges::copy(std::as_bytes(std::span(elements)).first(array.bytes().size()),
                    array.bytes().begin());
  npy::to_native(std::move(array), header);
  const npy::Header again = npy::decode_header(npy::encode_header(header.type.dtype, header.shape));
  require(again.shape == header.shape && again.type.dtype == header.type.dtype,
          "a header round-trips");
}

/// A .npy file, which is spared the archive's CRC, or a .npz file.
bool fuzz_numpy(std::string_view input, const fs::path& scratch) {
  if (!input.starts_with("PK")) return any_accepts([&] { read_npy(input); });
  return any_accepts([&] {
    const NpzReader archive(write_file(scratch / "arrays.npz", input));
    for (const std::string& name : archive.names()) any_accepts([&] { archive.read(name); });
  });
}

/// Any of the formats that are written in JSON.
bool fuzz_metadata(std::string_view input, const fs::path& /*scratch*/) {
  return any_accepts([&] { orbax::decode_tree_metadata(input, "input"); },
                     [&] { orbax::decode_strings(input, "input"); },
                     [&] { orbax::decode_prng_impls(input, "input"); });
}

/// A bundle that is a run, a step or a tree.
bool fuzz_folder(std::string_view input, const fs::path& scratch) {
  // The folder is alone in its parent, where the reader looks for hints after a failure.
  const fs::path folder = scratch / "parent" / "run";
  write_bundle(parse_bundle(input), folder);
  return any_accepts([&] {
    const Checkpoint checkpoint = Checkpoint::open(folder, [](std::string_view) {});
    for (const Leaf& leaf : checkpoint.leaves()) {
      if (!leaf.is_array()) continue;
      require(checkpoint.read(leaf).bytes().size() == leaf.byte_size(), "an array fits its leaf");
    }
  });
}

}  // namespace

std::span<const Target> targets() {
  static constexpr std::array<Target, 6> table{{
      {"ocdbt", fuzz_ocdbt},
      {"zarr", fuzz_zarr},
      {"msgpack", fuzz_msgpack},
      {"numpy", fuzz_numpy},
      {"metadata", fuzz_metadata},
      {"folder", fuzz_folder},
  }};
  return table;
}

}  // namespace motoric::fuzz
