#include "models/pi05/folders.h"

#include <algorithm>

#include "core/file.h"
#include "models/foresight/foresight.h"

namespace motoric::models::pi05 {

namespace fs = std::filesystem;

namespace {

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable), end; entry != end;
       entry.increment(unreadable)) {
    if (entry->is_directory(unreadable)) found.push_back(entry->path());
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

fs::path policy_folder(const Checkpoint& checkpoint) {
  const fs::path tree = (fs::absolute(checkpoint.location()) / "").lexically_normal().parent_path();
  return is_there(tree / "assets") ? tree : tree.parent_path();
}

std::vector<std::string> find_asset_ids(const fs::path& folder) {
  std::vector<std::string> ids;
  const auto note = [&](const fs::path& asset) {
    if (is_there(asset / "norm_stats.json"))
      ids.push_back(asset.lexically_relative(folder / "assets").generic_string());
  };
  // An id is a data set's name, which may have its owner's before it.
  for (const fs::path& outer : folders_in(folder / "assets")) {
    note(outer);
    std::ranges::for_each(folders_in(outer), note);
  }
  return ids;
}

fs::path policy_in_release(const fs::path& release) {
  if (foresight::module_in_release(release).empty()) return {};
  std::vector<fs::path> policies = folders_in(release);
  std::erase_if(policies, [&](const fs::path& folder) {
    return folder == foresight::module_in_release(release) || !is_there(folder / "params");
  });
  if (policies.size() <= 1) return policies.empty() ? fs::path() : policies[0];
  fail("{}: holds several trees beside the correction module; give the folder of one, such as {}",
       release.string(), policies[0].string());
}

}  // namespace motoric::models::pi05
