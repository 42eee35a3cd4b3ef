#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/store/store.h"

namespace motoric::ocdbt {

constexpr std::string_view manifest_name = "manifest.ocdbt";

/// The newest version of a database. Opening walks the b-tree once, and reads no data beside it.
class Database final : public Store {
 public:
  struct Entry {
    std::string key;
    Extent value;
  };

  /// The union of the databases in `folders`, of which there is at least one. Any keys that they
  /// share must have equal values, as the zarr metadata of several processes does.
  explicit Database(std::span<const std::filesystem::path> folders);

  std::optional<Extent> find(std::string_view key) const override;
  std::string explain_absent(std::string_view key) const override;

 private:
  std::filesystem::path manifest_;
  std::vector<Entry> entries_;  ///< sorted by key
};

}  // namespace motoric::ocdbt
