#include "checkpoint/orbax/folder.h"

#include <algorithm>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/ocdbt/database.h"
#include "checkpoint/zarr/metadata.h"
#include "core/text.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;

bool is_stray(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" ||
         name.ends_with(".__lock") || name.ends_with("Zone.Identifier");
}

bool is_array_folder(const fs::path& folder) {
  return entry_exists(folder / zarr::v2_metadata_key) ||
         entry_exists(folder / zarr::v3_metadata_key);
}

}  // namespace

std::vector<std::string> list_folder(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::string name = entry->path().filename(); !is_stray(name)) {
      names.push_back(std::move(name));
    }
  }
  std::ranges::sort(names, natural_less);
  return names;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path folder_above(const fs::path& item) {
  const fs::path name = item.has_filename() ? item : item.parent_path();
  if (name.empty() || name.filename() == "." || name.filename() == "..") return name / "..";
  std::error_code ignored;
  const bool leads_elsewhere =
      fs::is_symlink(name, ignored) && !entry_exists(name.parent_path() / step_metadata_name);
  return leads_elsewhere ? name / ".." : name.parent_path();
}

bool is_unfinished(std::string_view name) {
  return name.find(".orbax-checkpoint-tmp") != std::string_view::npos ||
         name.ends_with(".partial_save") || name == "checkpoint_tmp";
}

std::optional<StepName> parse_step_name(std::string_view name) {
  const std::size_t start = name.rfind('_') + 1;  // 0 if there is none
  const std::optional<std::uint64_t> number = parse_digits(name.substr(start));
  if (!number) return std::nullopt;
  return StepName{std::string(name.substr(0, start)), *number};
}

bool may_be_msgpack(const fs::path& file) {
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return entry_exists(file);  // a dangling link
  const Signature signature = signature_of_file(file);
  return signature == Signature::msgpack_tree || signature == Signature::empty ||
         signature == Signature::pickle || explain_stand_in(signature);
}

bool describes_tree(const fs::path& folder) {
  // TensorFlow has a text file called "checkpoint", and an item or an array may have that name.
  return entry_exists(folder / tree_metadata_name) || may_be_msgpack(folder / msgpack_name);
}

bool is_tree_directory(const fs::path& folder) {
  const std::initializer_list<std::string_view> parts{
      ocdbt::manifest_name, "ocdbt.process_0", sharding_name, strings_name, array_metadata_folder};
  return describes_tree(folder) ||
         std::ranges::any_of(parts, [&](auto name) { return entry_exists(folder / name); });
}

bool is_resume_item(const fs::path& folder) {
  return (folder.has_filename() ? folder : folder.parent_path()).filename() == resume_name &&
         is_tree_directory(folder) && !entry_exists(folder / step_metadata_name);
}

bool is_json_item(const fs::path& folder) {
  const auto names = {"metadata", "metrics", "data.json"};
  return std::ranges::any_of(names, [&](const char* name) {
    std::error_code ignored;
    return fs::is_regular_file(folder / name, ignored);
  });
}

bool is_foreign_folder(const fs::path& folder) {
  const std::string name = folder.filename();
  if (!is_folder(folder) || is_unfinished(name)) return false;
  if (entry_exists(folder / step_metadata_name)) return true;
  const bool has_usual_name = name == "d" || name == array_metadata_folder || name == "assets" ||
                              name.starts_with(process_folder_prefix);
  return !(has_usual_name || is_array_folder(folder) || has_array_folders(folder) ||
           is_tree_directory(folder) || is_json_item(folder));
}

bool has_array_folders(const fs::path& folder) {
  return std::ranges::any_of(
      list_folder(folder), [&](const std::string& name) { return is_array_folder(folder / name); });
}

void fail_without_description(const fs::path& folder) {
  fail(
      "{}: has neither _METADATA nor the msgpack file checkpoint, so its tree is unknown; copy the "
      "checkpoint again, whole",
      folder.string());
}

bool is_tree_or_step(const std::filesystem::path& folder) {
  std::error_code absent;
  return is_tree_directory(folder) || std::filesystem::exists(std::filesystem::symlink_status(
                                          folder / step_metadata_name, absent));
}

std::vector<Step> list_steps(const std::filesystem::path& run) {
  std::vector<Step> steps;
  for (const std::string& name : list_folder(run)) {
    const std::optional<StepName> step = parse_step_name(name);
    if (step && !is_unfinished(name) && is_tree_or_step(run / name))
      steps.push_back({*step, run / name});
  }
  std::ranges::sort(steps, {},
                    [](const Step& step) { return std::tie(step.name.number, step.folder); });
  return steps;
}

}  // namespace motoric::orbax
