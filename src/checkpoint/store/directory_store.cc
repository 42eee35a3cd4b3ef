#include "checkpoint/store/directory_store.h"

#include "checkpoint/io/diagnosis.h"

namespace motoric {

namespace fs = std::filesystem;

std::optional<Extent> DirectoryStore::find(std::string_view key) const {
  if (!stays_inside(key)) {
    fail("{}: the array file '{}' would lie outside this folder; do not trust this checkpoint",
         folder_.string(), key.substr(0, key.find('\0')));
  }
  const fs::path file = folder_ / key;
  // Only a sure absence counts as one, since an absent chunk may be read as zeros.
  std::error_code ignored;
  if (fs::symlink_status(file, ignored).type() == fs::file_type::not_found) return std::nullopt;
  return Extent::whole_file(file);
}

std::string DirectoryStore::explain_absent(std::string_view key) const {
  const fs::path file = folder_ / key;
  if (file.filename() == ".zarray" && entry_exists(file.parent_path())) {
    return fmt::format(
        "{}: is absent, and so is zarr.json: hidden files were dropped, as `cp dir/*` and some "
        "uploads do; copy the checkpoint again with them (cp -r dir)",
        file.string());
  }
  return find_shortfall(file, 0).value_or(
      fmt::format("{}: appeared while it was read; wait for the save to end", file.string()));
}

}  // namespace motoric
