#include "checkpoint/convert/surroundings.h"

#include <algorithm>
#include <array>

#include "checkpoint/integrity/check.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/task_files.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

struct Convention {
  std::string_view name;
  std::size_t lowest;
  std::size_t highest;
};

constexpr std::array conventions{
    Convention{"ppo_network_config.json", 0, 0},    // Brax
    Convention{"config/metadata", 1, 1},            // MuscleMimic
    Convention{"model_config.yaml", 0, 2},          // the world model
    Convention{"paligemma_tokenizer.model", 1, 1},  // π0.5
    Convention{"tokenizer.model", 1, 1},           Convention{"policy_config.yaml", 1, 1},
};

bool is_orbax_file(std::string_view name) {
  using namespace orbax;
  const std::array own{tree_metadata_name, step_metadata_name, msgpack_name,           strings_name,
                       sharding_name,      commit_name,        integrity::digests_name};
  const bool is_manifest = name == "manifest.ocdbt" || (name.starts_with("manifest.0"));
  return is_manifest || std::ranges::count(own, name) > 0;
}

}  // namespace

std::vector<Configuration> find_configuration(const fs::path& location) {
  const bool is_file = !orbax::is_folder(location);
  std::vector<Configuration> found;
  fs::path folder = is_file ? location.parent_path() : location;
  for (std::size_t level = 0; level <= 2; ++level, folder = orbax::folder_above(folder)) {
    const auto add = [&](const std::string& name, bool needs_step) {
      if (entry_exists(folder / name) &&
          std::ranges::count(found, name, &Configuration::name) == 0) {
        found.push_back({level, name, folder / name, needs_step});
      }
    };
    // A single file stands where its tree directory would, so its own folder is also the step.
    const auto is_within = [&](std::size_t lowest, std::size_t highest) {
      if (is_file && lowest > 0) return level + 1 >= lowest && level + 1 <= highest;
      return level >= lowest && level <= highest;
    };
    for (const auto& [name, lowest, highest] : conventions) {
      if (is_within(lowest, highest)) add(std::string(name), lowest > 0);
    }
    if (!is_within(1, 1)) continue;
    for (const std::string& name : list_files_under(folder / "assets")) {  // openpi
      if (fs::path(name).filename() == "norm_stats.json") add("assets/" + name, true);
    }
  }
  return found;
}

std::vector<Configuration> find_task_files(const Checkpoint& checkpoint) {
  std::vector<Configuration> found;
  if (checkpoint.digests() == nullptr) return found;
  const std::vector<integrity::FileDigest>& files = checkpoint.digests()->files;
  for (const std::string name : task_files::all) {
    for (const std::size_t level : {0, 1}) {
      const std::string relative = (level == 0 ? "" : "../") + name;
      const auto saved = std::ranges::find(files, relative, &integrity::FileDigest::name);
      const fs::path file = integrity::place_of(checkpoint.location(), relative);
      if (saved == files.end() || !entry_exists(file)) continue;
      found.push_back({level, name, file, false, saved->is_needed});
      break;
    }
  }
  return found;
}

std::vector<std::string> list_own_files(const fs::path& folder) {
  std::vector<std::string> names = orbax::list_folder(folder);
  std::erase_if(names, [&](const std::string& name) {
    return is_orbax_file(name) || orbax::is_unfinished(name) || orbax::is_folder(folder / name);
  });
  return names;
}

std::vector<std::string> list_files_under(const fs::path& folder) {
  std::vector<std::string> names;
  if (!orbax::is_folder(folder)) return names;
  constexpr auto options = fs::directory_options::skip_permission_denied;
  for (const fs::path& file : fs::recursive_directory_iterator(folder, options)) {
    if (!orbax::is_folder(file)) names.push_back(file.lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace motoric
