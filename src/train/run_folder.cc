#include "train/run_folder.h"

#include <nlohmann/json.hpp>

#include "checkpoint/io/disk.h"
#include "checkpoint/orbax/folder.h"
#include "optim/live_tree.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;
using optim::path_of;

constexpr std::uint64_t resume_version = 1;

/// Empty if there is none.
fs::path newest_step(const fs::path& run) {
  const std::vector<orbax::Step> steps = orbax::list_steps(run);
  return steps.empty() ? fs::path() : steps.back().folder;
}

std::uint64_t read_count(const Checkpoint& resume, std::string_view name) {
  std::uint64_t count = 0;
  optim::LiveTree tree;
  tree.add(path_of(name), count);
  tree.restore(resume);
  return count;
}

OutputLeaf count_leaf(std::string_view name, std::uint64_t count) {
  Array array(DType::uint64, {});
  std::ranges::copy(std::as_bytes(std::span(&count, 1)), array.bytes().begin());
  return OutputLeaf::of(path_of(name), std::move(array), LeafKind::numpy_array);
}

}  // namespace

fs::path step_folder(const Checkpoint& checkpoint) {
  const fs::path& location = checkpoint.location();
  if (!orbax::is_folder(location)) return location.parent_path();
  const fs::path above = orbax::folder_above(location);
  std::error_code absent;
  return fs::exists(above / orbax::step_metadata_name, absent) ? above : location;
}

std::optional<Checkpoint> open_resume_item(const fs::path& step) {
  if (!orbax::is_folder(step / resume_item)) return std::nullopt;
  Checkpoint resume = Checkpoint::open(step / resume_item, print_note);
  if (const std::uint64_t version = read_count(resume, "version"); version != resume_version) {
    refuse_version(resume.location().string(), std::to_string(version), resume_version);
  }
  return resume;
}

RunFolder::RunFolder(fs::path path) : path_(std::move(path)) {
  const auto refuse = [&](std::string_view problem) {
    fail("{0}: {1}; to train on from it, give --from {0} and another --out", path_.string(),
         problem);
  };
  const auto check_owner = [&](const fs::path& step) {
    if (step.empty() || orbax::is_folder(step / resume_item)) return;
    refuse(fmt::format("holds {}, which has no '{}' item and so is of no run that can be resumed",
                       step.filename().string(), resume_item));
  };
  if (path_.empty()) fail("--out is empty; give it the folder for the run");
  if (orbax::is_tree_or_step(path_)) refuse("is a checkpoint, and not a folder for a run");
  check_owner(newest_step(path_));  // before the lock leaves its file in another's folder

  std::error_code absent;
  for (fs::path part = fs::weakly_canonical(fs::absolute(path_, absent) / ".lock", absent);
       part.has_relative_path(); part = part.parent_path()) {
    if (!fs::exists(part, absent)) {
      made_.push_back(part);
    } else if (orbax::is_tree_or_step(part)) {
      fail("{}: lies inside the checkpoint {}; give --out a folder of its own", path_.string(),
           part.string());
    }
  }

  lock_.emplace(path_);
  const fs::path step = newest_step(path_);
  if (step.empty()) return;
  check_owner(step);
  earlier_ = Earlier::open(step);
}

RunFolder::Earlier RunFolder::Earlier::open(const fs::path& step) {
  const std::optional<Checkpoint> resume = open_resume_item(step);
  if (!resume)
    fail("{}: is not there; all the machines of a cluster must see the run's folder",
         (step / resume_item).string());
  const Leaf* const recipe = optim::find_leaf(*resume, "recipe");
  if (recipe == nullptr)
    fail("{0}: has lost the record of its recipe; to train on, give --from {0} and another --out",
         step.string());
  return {step, *resume, read_count(*resume, "update"), recipe->text};
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  if (fs::exists(path_ / "metrics.csv", ignored)) return;
  for (const fs::path& part : made_) fs::remove(part, ignored);  // A folder goes only if empty.
}

fs::path RunFolder::save(Snapshot snapshot, std::uint64_t update, const Recipe& recipe,
                         std::size_t keep) const {
  OutputTree& resume = snapshot.resume;
  resume.push_back(count_leaf("version", resume_version));
  resume.push_back(count_leaf("update", update));
  resume.push_back(
      {{.path = path_of("recipe"),
        .kind = LeafKind::string,
        .text = recipe.resolved().dump(-1, ' ', true, Json::error_handler_t::replace)}});
  for (auto& [name, bytes] : snapshot.task_files)
    snapshot.contents.files.push_back({name, std::move(bytes), false});
  snapshot.contents.items.push_back({std::string(resume_item), std::move(resume)});
  save_step(path_, snapshot.step, std::move(snapshot.contents), keep);
  return path_ / snapshot.step;
}

}  // namespace motoric::train
