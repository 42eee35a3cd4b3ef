#include "targets.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

#include "bundle.h"
#include "checkpoint/audit/content_digest.h"
#include "checkpoint/audit/diff.h"
#include "checkpoint/audit/verify.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/digest.h"
#include "checkpoint/integrity/digests.h"
#include "checkpoint/msgpack/index.h"
#include "checkpoint/npz.h"
#include "checkpoint/numpy/npy.h"
#include "checkpoint/ocdbt/database.h"
#include "checkpoint/ocdbt/manifest.h"
#include "checkpoint/ocdbt/node.h"
#include "checkpoint/orbax/outline.h"
#include "checkpoint/orbax/side_files.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "checkpoint/safetensors/file.h"
#include "checkpoint/zarr/stored_array.h"
#include "control/compiled_policy.h"
#include "graph/ops.h"
#include "models/traced/entry_reader.h"
#include "onnx/export.h"
#include "openpi/resize.h"
#include "serve/openpi_request.h"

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

    Array streamed = allocate_array(metadata->dtype, metadata->shape);
    const bool streams = any_accepts([&] {
      // In two pieces, so that a chunk is left and taken up again.
      const std::size_t cut = streamed.size() / 3 * item_size(metadata->dtype);
      const ByteStream stream = array.stream();
      if (cut > 0) stream(streamed.bytes().first(cut));
      if (streamed.size() > 0) stream(streamed.bytes().subspan(cut));
    });
    const Array whole = array.read();
    require(!streams || std::ranges::equal(whole.bytes(), streamed.bytes()),
            "a stream gives what a read does");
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

/// The input as the header of a safetensors file, whose elements are what follows a zero byte.
void read_safetensors(std::string_view input, const fs::path& file) {
  const std::string_view header = input.substr(0, input.find('\0'));
  const std::uint64_t length = header.size();
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  bytes.append(header).append(input.substr(std::min(length + 1, input.size())));
  for (const auto& [leaf, source] : safetensors::open_file(write_file(file, bytes)).index) {
    if (leaf.is_array()) require(source->read().shape() == leaf.shape, "a tensor fits its leaf");
  }
}

/// Any of the formats that are text.
bool fuzz_metadata(std::string_view input, const fs::path& scratch) {
  if (input.find("data_offsets") != std::string_view::npos) {
    return any_accepts([&] { read_safetensors(input, scratch / "tree.safetensors"); });
  }
  return any_accepts([&] { integrity::decode_digests(mend_digests(input)); },
                     [&] { orbax::decode_outline(input, "input"); },
                     [&] { orbax::decode_tree_metadata(input, "input"); },
                     [&] { orbax::decode_strings(input, "input"); },
                     [&] { orbax::decode_prng_impls(input, "input"); });
}

/// A bundle that is a run, a step or a tree, or a lone file in any format.
bool fuzz_folder(std::string_view input, const fs::path& scratch) {
  // The folder is alone in its parent, where the reader looks for hints after a failure.
  const fs::path folder = scratch / "parent" / "run";
  const Bundle bundle = parse_bundle(input);
  write_bundle(bundle, folder);
  const fs::path path = bundle.size() == 1 ? folder / bundle.begin()->first : folder;
  return any_accepts([&] {
    const Notes ignore = [](std::string_view) {};
    const bool is_sound = verify(path, ignore).trees.front().damage.empty();
    const bool loads = any_accepts([&] {
      const Checkpoint checkpoint = Checkpoint::open(path, ignore);
      for (const Leaf& leaf : checkpoint.leaves()) {
        if (!leaf.is_array()) continue;
        const std::string hash = sha256(checkpoint.read(leaf).bytes());
        require(hash == sha256_of_leaf(checkpoint, leaf), "a stream gives what a read does");
      }
      require(compare(checkpoint, checkpoint).differences.empty(), "a tree equals itself");
    });
    require(loads || !is_sound, "a tree that passes verification loads");
    if (!loads) fail("refused");
  });
}

/// A message to the server, as each kind of service reads it.
bool fuzz_request(std::string_view input, const fs::path& /*scratch*/) {
  return any_accepts([&] {
    const MsgpackValue document = wire::parse_message(input);
    const wire::Fields request(document);
    for (const std::string_view key : request.keys())
      any_accepts([&] { to_float32(request.array(key)); }, [&] { request.text(key); });
    const auto observe = [&](openpi::Robot robot) {
      return [&request, robot] {
        for (const Array& image : serve::read_observation(request, robot).images) {
          if (image.size() > 0) openpi::resize_with_pad(image, 8);
        }
      };
    };
    any_accepts([&] {
      const auto asked = serve::read_correction(request, 4, 2);
      require(!asked || !asked->schedule || asked->actions.size() == 8, "a seed is a whole chunk");
    });
    any_accepts([&] {
      const auto asked =
          serve::read_scheduled(request, {.horizon = 4, .action_size = 2, .max_delay = 3});
      require(!asked || asked->target.size() == 2 * asked->target_weights.size(),
              "each row has a weight");
    });
    using enum openpi::Robot;
    if (!any_accepts(observe(libero), observe(droid), observe(generic),
                     [&] { request.array("obs"); }))
      fail("refused");
  });
}

/// A graph file, on weights that are all a half. What is accepted is compiled, run and exported.
bool fuzz_graph(std::string_view input, const fs::path& scratch) {
  namespace traced = models::traced;
  return any_accepts([&] {
    const Json document = parse_json(input, "graph");
    traced::Surroundings surroundings{.most_elements = 1024, .most_turns = 64};
    for (const auto& [path, shape, is_whole] : traced::list_weights(document, "graph")) {
      if (element_count(shape) > surroundings.most_elements) fail("too large");
      surroundings.weights.push_back(
          graph::constant(shape, std::vector(element_count(shape), 0.5F)));
    }
    const models::Entry entry = traced::read_entry(document, "graph", std::move(surroundings));
    static_cast<void>(CompiledPolicy::compile({}, entry));
    onnx::export_entry(entry, scratch / "graph.onnx", {});
  });
}

}  // namespace

std::span<const Target> targets() {
  static constexpr std::array<Target, 8> table{{
      {"ocdbt", fuzz_ocdbt},
      {"zarr", fuzz_zarr},
      {"msgpack", fuzz_msgpack},
      {"numpy", fuzz_numpy},
      {"metadata", fuzz_metadata},
      {"folder", fuzz_folder},
      {"request", fuzz_request},
      {"graph", fuzz_graph},
  }};
  return table;
}

}  // namespace motoric::fuzz
