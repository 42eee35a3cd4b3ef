#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The names that Orbax gives its files, and what they tell about a folder.
namespace motoric::orbax {

constexpr std::string_view tree_metadata_name = "_METADATA";
constexpr std::string_view step_metadata_name = "_CHECKPOINT_METADATA";
constexpr std::string_view msgpack_name = "checkpoint";
constexpr std::string_view sharding_name = "_sharding";
constexpr std::string_view commit_name = "commit_success.txt";
constexpr std::string_view strings_name = "_strings.json";
constexpr std::string_view array_metadata_folder = "array_metadatas";
constexpr std::string_view process_folder_prefix = "ocdbt.process_";
constexpr std::string_view resume_name = "resume";  ///< ours, and an ordinary item to Orbax

/// The names in a folder, in natural order, without what file managers and copying tools leave
/// there. Empty if the folder cannot be listed.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

bool is_folder(const std::filesystem::path& path);

/// The folder that holds an item, or a step. A link in a step's folder keeps that folder's other
/// items; a link from elsewhere leads to those of its target.
std::filesystem::path folder_above(const std::filesystem::path& item);

/// Whether the name is that of a save that was never committed.
bool is_unfinished(std::string_view name);

/// The parts of a step's name: "ckpt_" and 500 for "ckpt_0500".
struct StepName {
  std::string prefix;
  std::uint64_t number;
};
std::optional<StepName> parse_step_name(std::string_view name);

/// Whether a file is msgpack, or is what a failed copy of one leaves.
bool may_be_msgpack(const std::filesystem::path& file);

/// Whether the folder has one of the two files that describe a tree.
bool describes_tree(const std::filesystem::path& folder);

/// Whether the folder has that or any other file of a tree directory. A damaged tree counts, so
/// that another is never taken in its place.
bool is_tree_directory(const std::filesystem::path& folder);

bool is_tree_or_step(const std::filesystem::path& folder);

struct Step {
  StepName name;
  std::filesystem::path folder;
};
/// The finished steps of a run, the oldest first.
std::vector<Step> list_steps(const std::filesystem::path& run);

/// Whether the folder is the trainer's own item, and not a checkpoint that happens to have its
/// name.
bool is_resume_item(const std::filesystem::path& folder);

bool is_json_item(const std::filesystem::path& folder);

/// Whether a child of a tree directory or of a step is a folder of someone's own files, or a whole
/// other checkpoint.
bool is_foreign_folder(const std::filesystem::path& folder);

/// Whether some child of the folder is a zarr array.
bool has_array_folders(const std::filesystem::path& folder);

/// For a folder that has arrays, but nothing that describes their tree.
[[noreturn]] void fail_without_description(const std::filesystem::path& folder);

}  // namespace motoric::orbax
