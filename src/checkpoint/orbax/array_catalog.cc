#include "checkpoint/orbax/array_catalog.h"

#include <nlohmann/json.hpp>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/ocdbt/database.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/store/directory_store.h"
#include "checkpoint/zarr/stored_array.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;

bool has_database(const fs::path& folder) { return entry_exists(folder / ocdbt::manifest_name); }

std::shared_ptr<const Store> open_database(const fs::path& folder) {
  return std::make_shared<ocdbt::Database>(std::span(&folder, 1));
}

/// Null if there are none. Every one must have its manifest, or its chunks would seem absent.
std::shared_ptr<const Store> open_process_databases(const fs::path& folder) {
  std::vector<fs::path> processes;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with(process_folder_prefix) && is_folder(folder / name)) {
      processes.push_back(folder / name);
    }
  }
  return processes.empty() ? nullptr : std::make_shared<ocdbt::Database>(processes);
}

}  // namespace

ArrayCatalog::ArrayCatalog(fs::path folder, Options options, Notes notes)
    : folder_(std::move(folder)), options_(options), notes_(std::move(notes)) {}

const std::shared_ptr<const Store>& ArrayCatalog::main_store() try {
  if (main_store_) return main_store_;
  if (main_store_fault_) std::rethrow_exception(main_store_fault_);
  if (has_database(folder_)) return main_store_ = open_database(folder_);
  main_store_ = open_process_databases(folder_);
  if (main_store_ && notes_) {
    notes_(
        fmt::format("{}: has no manifest.ocdbt, so the save missed its last step or a file was "
                    "lost; reading the ocdbt.process_N databases instead",
                    folder_.string()));
  }
  if (main_store_) return main_store_;
  if (options_.expects_ocdbt) require_file(folder_ / ocdbt::manifest_name);
  return main_store_ = std::make_shared<DirectoryStore>(folder_);
} catch (const Error&) {
  main_store_fault_ = std::current_exception();
  throw;
}

std::shared_ptr<const Store> ArrayCatalog::split_database(const std::string& subfolder) {
  const auto [known, is_new] = split_databases_.try_emplace(subfolder);
  if (is_new && stays_inside(subfolder) && has_database(folder_ / subfolder)) {
    known->second = open_database(folder_ / subfolder);
  }
  return known->second;
}

ArrayCatalog::Place ArrayCatalog::find(const std::string& name) {
  const auto look_in = [](const std::shared_ptr<const Store>& store, std::string array) {
    std::string prefix = zarr::key_prefix(std::move(array));
    std::optional<Extent> metadata = store->find(prefix + std::string(zarr::v2_metadata_key));
    if (!metadata) metadata = store->find(prefix + std::string(zarr::v3_metadata_key));
    return Place{store, std::move(prefix), std::move(metadata)};
  };
  Place place = look_in(main_store(), name);
  // Orbax 0.4.1 took what precedes a name's last slash for the folder of another database.
  if (const std::size_t slash = name.rfind('/'); !place.metadata && slash != std::string::npos) {
    if (const auto database = split_database(name.substr(0, slash))) {
      return look_in(database, name.substr(slash + 1));
    }
  }
  return place;
}

std::shared_ptr<const zarr::Metadata> ArrayCatalog::decode(const Extent& stored) {
  std::string text = stored.read(limits::array_header_bytes);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);  // a byte-order mark
  std::shared_ptr<const zarr::Metadata>& metadata = descriptions_[text];
  if (!metadata) {
    metadata = std::make_shared<const zarr::Metadata>(
        zarr::decode_metadata(parse_json(text, stored.file()->native())));
  }
  return metadata;
}

bool ArrayCatalog::contains(const Path& path) {
  return find(join_path(path, '.')).metadata.has_value();
}

IndexedLeaf ArrayCatalog::open(const Path& path, LeafKind kind) {
  main_store();  // its faults are not those of one leaf
  try {
    Place place = find(join_path(path, '.'));
    if (!place.metadata) {
      throw Error(place.store->explain_absent(place.prefix + std::string(zarr::v2_metadata_key)));
    }
    std::shared_ptr<const zarr::Metadata> metadata;
    try {
      metadata = decode(*place.metadata);
    } catch (const Malformed& cause) {
      fail_damaged(*place.metadata->file(), cause.what());
    }
    return {{path, kind, metadata->dtype, metadata->shape},
            std::make_shared<zarr::StoredArray>(std::move(place.store), std::move(place.prefix),
                                                metadata, options_.may_omit_chunks)};
  } catch (const Unsupported& cause) {
    return {{.path = path, .kind = LeafKind::unreadable, .text = cause.what()}};
  } catch (const Error& error) {
    throw Error(name_leaf(error.what(), join_path(path)));
  }
}

}  // namespace motoric::orbax
