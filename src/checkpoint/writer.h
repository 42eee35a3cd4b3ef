#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/format.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/step_metadata.h"
#include "checkpoint/output_tree.h"

/// Saves checkpoints. Arrays are streamed, one at a time. After a failure, a kill or a power cut,
/// the path holds either what it held before or the whole new checkpoint.
namespace motoric {

/// The item that holds what a trainer needs to go on. It lies in `STEP/resume`, even where the step
/// is a lone tree, and opens only by that path.
constexpr std::string_view resume_item = orbax::resume_name;

struct Item {
  /// Empty for a lone tree, beside which there can be only `resume_item`.
  std::string name;
  OutputTree tree;
  std::string custom_metadata = "null";  ///< JSON
};

/// An Orbax folder: a lone tree, as a `Checkpointer` saves, or a step with its items.
struct Contents {
  std::vector<Item> items;
  /// Named from the saved folder. In a step, `NAME/metadata` is the JSON item NAME.
  std::vector<SideFile> files;
  /// Files of the run, which its steps share. They go into the folder that holds the saved one,
  /// where any that is there already must be the same.
  std::vector<SideFile> files_beside;
  /// An item with no handler here gets the usual one.
  orbax::StepMetadata metadata;
  /// Where under the saved folder the tree or step lies, if that is to be a whole run.
  std::filesystem::path subfolder;
};

struct SaveOptions {
  /// Whether a checkpoint that is there may be replaced. A folder of other things never is.
  bool overwrite = false;
  /// If not empty, long work shows a bar with this label on a terminal.
  std::string progress_label;
};

void save_checkpoint(const std::filesystem::path& folder, Contents contents,
                     const SaveOptions& options = {});

/// Saves `run/step`, where `step` is a name such as "500" or "checkpoint_500". Once that is on the
/// disk, it removes the steps of the same prefix but for the newest `keep` and this one.
void save_step(const std::filesystem::path& run, const std::string& step, Contents contents,
               std::optional<std::size_t> keep = {}, const SaveOptions& options = {});

/// Saves one file, in the format that its ending names. `files_beside` go into its folder.
void save_file(const std::filesystem::path& file, OutputTree tree,
               const std::vector<SideFile>& files_beside = {}, const SaveOptions& options = {});

}  // namespace motoric
