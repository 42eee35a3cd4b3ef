#pragma once

#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "checkpoint/store/store.h"
#include "checkpoint/tree_index.h"
#include "checkpoint/zarr/metadata.h"
#include "core/error.h"

namespace motoric::orbax {

/// Finds the zarr arrays of a tree directory. Its stores are opened when first needed, since a tree
/// that is all in msgpack has none.
class ArrayCatalog {
 public:
  struct Options {
    bool expects_ocdbt = false;
    bool may_omit_chunks = true;
  };

  ArrayCatalog(std::filesystem::path folder, Options options, Notes notes);

  bool contains(const Path& path);
  /// Gives a leaf of this kind, or an unreadable one if its encoding is not supported. Throws if
  /// the array is absent or its description is damaged.
  IndexedLeaf open(const Path& path, LeafKind kind);

 private:
  struct Place {
    std::shared_ptr<const Store> store;
    std::string prefix;
    std::optional<Extent> metadata;
  };

  Place find(const std::string& name);
  const std::shared_ptr<const Store>& main_store();
  std::shared_ptr<const Store> split_database(const std::string& subfolder);
  std::shared_ptr<const zarr::Metadata> decode(const Extent& stored);

  std::filesystem::path folder_;
  Options options_;
  Notes notes_;
  std::shared_ptr<const Store> main_store_;
  std::exception_ptr main_store_fault_;  ///< so that it is not walked again for each leaf
  std::map<std::string, std::shared_ptr<const Store>> split_databases_;
  /// By their text: most arrays of a tree are described just as some other is.
  std::unordered_map<std::string, std::shared_ptr<const zarr::Metadata>> descriptions_;
};

}  // namespace motoric::orbax
