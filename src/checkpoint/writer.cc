#include "checkpoint/writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "checkpoint/integrity/check.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/side_file_writer.h"
#include "checkpoint/limits.h"
#include "checkpoint/msgpack/writer.h"
#include "checkpoint/numpy/npz_file.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/tree_writer.h"
#include "checkpoint/safetensors/file.h"
#include "checkpoint/store/store.h"
#include "core/progress.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

/// Runs what looks at a tree, and adds the place and the cure to its errors.
template <class Write>
void write_to(const fs::path& target, const Write& write) {
  try {
    write();
  } catch (const Malformed& cause) {
    fail("{}: the leaves to save make no tree: {}", target.string(), cause.what());
  } catch (const Unsupported& cause) {
    fail("{}: cannot hold this tree: {}{}", target.string(), cause.what(),
         limits::is_refusal(cause.what()) ? "" : "; leave that leaf out (--drop)");
  }
}

/// Makes the arrays of the trees move a bar as they are read.
void show_progress(const std::vector<OutputTree*>& trees, const std::string& label) {
  if (label.empty()) return;
  std::uint64_t total = 0;
  for (const OutputTree* tree : trees) {
    for (const OutputLeaf& entry : *tree) total += entry.leaf.byte_size();
  }
  const auto bar = std::make_shared<ProgressBar>(label, total);
  for (OutputTree* tree : trees) {
    for (OutputLeaf& entry : *tree) {
      entry.open = [bar, open = std::move(entry.open)]() -> ByteStream {
        return [bar, bytes = open()](std::span<std::byte> output) {
          bytes(output);
          bar->advance(output.size());
        };
      };
    }
  }
}

[[noreturn]] void fail_as_taken(const fs::path& target) {
  fail("{}: already exists; choose another name, or replace it with --force", target.string());
}

/// Something under `root / place` that is neither saved anew nor a part of the checkpoint there.
std::optional<fs::path> find_bystander(const fs::path& root, const fs::path& place,
                                       const std::set<fs::path>& saved) {
  const bool is_checkpoint = orbax::is_tree_or_step(root / place);
  for (const fs::directory_entry& entry : fs::directory_iterator(root / place)) {
    fs::path name = place / entry.path().filename();
    if (is_checkpoint && !orbax::is_foreign_folder(entry)) continue;
    if (!saved.contains(name)) return name;
    if (entry.is_symlink() || !entry.is_directory()) continue;
    if (auto found = find_bystander(root, name, saved)) return found;
  }
  return std::nullopt;
}

void check_target(const fs::path& folder, const Contents& contents, bool overwrite) {
  if (orbax::is_unfinished(folder.filename().native())) {
    fail("{}: is the name of an unfinished save; choose another", folder.string());
  }
  if (!entry_exists(folder)) return;
  if (!orbax::is_folder(folder)) {
    fail("{}: already exists, and is not a folder; choose another name", folder.string());
  }
  if (fs::is_empty(folder)) return;
  if (!overwrite) fail_as_taken(folder);
  std::set<fs::path> saved;
  const auto add = [&](const fs::path& name) {
    fs::path place;
    for (const fs::path& part : name) saved.insert(place /= part);
  };
  for (const Item& item : contents.items) add(contents.subfolder / item.name);
  for (const SideFile& file : contents.files) add(file.name);
  if (const std::optional<fs::path> bystander = find_bystander(folder, "", saved)) {
    fail("{}: is not one checkpoint, and replacing it would delete {}; choose another name",
         folder.string(), bystander->string());
  }
}

void check_items(const fs::path& folder, const Contents& contents) {
  std::set<std::string> names;
  for (const Item& item : contents.items) {
    const bool is_plain = stays_inside(item.name) && item.name.find('/') == std::string::npos;
    if (!is_plain || !names.insert(item.name).second) {
      fail("{}: cannot hold an item called '{}'; give each a plain name of its own",
           folder.string(), item.name);
    }
  }
  names.erase(std::string(resume_item));
  if (names.empty() || (names.size() > 1 && names.contains(""))) {
    fail("{}: needs one unnamed tree, or else named ones, besides any called '{}'", folder.string(),
         resume_item);
  }
}

/// Names a handler for each item that is saved, and for no other.
orbax::StepMetadata metadata_of(const Contents& contents) {
  orbax::StepMetadata metadata = contents.metadata;
  const auto given = std::exchange(metadata.handlers, {});
  const auto add = [&](const std::string& item, std::string_view usual) {
    const auto found = given.find(item);
    if (found != given.end()) usual = found->second;
    if (!usual.empty()) metadata.handlers.emplace(item, usual);
  };
  for (const Item& item : contents.items) add(item.name, orbax::tree_handler);
  if (metadata.handlers.contains("")) return metadata;
  for (const SideFile& file : contents.files) {
    const fs::path name = fs::path(file.name).lexically_relative(contents.subfolder);
    if (!name.has_parent_path()) continue;
    const fs::path item = *name.begin();
    const bool is_json = name == item / "metadata" || name == "metrics/metrics";
    add(item, is_json && item != ".." ? orbax::json_handler : "");
  }
  return metadata;
}

/// Without this file, Orbax takes a copy on Google Cloud Storage for unfinished.
void mark_committed(const fs::path& folder, const orbax::StepMetadata& metadata) {
  std::set<fs::path> folders{folder};
  for (const auto& [item, handler] : metadata.handlers) {
    if (!item.empty()) folders.insert(folder / item);
  }
  for (const fs::path& place : folders) {
    if (entry_exists(place / orbax::commit_name)) continue;
    write_new_file(place / orbax::commit_name, "This checkpoint was saved whole.\n");
  }
}

/// `files` are named from `root`.
void write_item(const fs::path& root, const fs::path& place, const Item& item,
                std::span<const integrity::FileDigest> files) {
  make_folders(root, place);
  integrity::Digests digests = orbax::write_tree(root / place, item.tree, item.custom_metadata);
  for (integrity::FileDigest file : files) {
    file.name = (root / file.name).lexically_normal().lexically_relative(root / place);
    if (integrity::is_within_reach(file.name)) digests.files.push_back(std::move(file));
  }
  write_new_file(root / place / integrity::digests_name, integrity::encode_digests(digests));
}

void write_contents(const fs::path& root, const Contents& contents,
                    std::vector<integrity::FileDigest> files) {
  for (integrity::FileDigest& beside : files) beside.name.insert(0, "../");
  const auto add = [&](const SideFile& file) {
    files.push_back({file.name, write_side_file(root, file), file.is_needed});
  };
  for (const SideFile& file : contents.files) add(file);
  const orbax::StepMetadata metadata = metadata_of(contents);
  add({contents.subfolder / orbax::step_metadata_name, encode_step_metadata(metadata), false});
  for (const Item& item : contents.items) {
    write_item(root, contents.subfolder / item.name, item, files);
  }
  mark_committed(root / contents.subfolder, metadata);
}

void remove_old_steps(const fs::path& run, const orbax::StepName& saved, std::size_t keep) {
  std::vector<orbax::Step> steps = orbax::list_steps(run);
  std::erase_if(steps, [&](const orbax::Step& step) { return step.name.prefix != saved.prefix; });
  for (std::size_t i = 0; i + keep < steps.size(); ++i) {
    if (steps[i].name.number != saved.number) discard(steps[i].folder);
  }
}

}  // namespace

void save_checkpoint(const fs::path& folder, Contents contents, const SaveOptions& options) {
  check_items(folder, contents);
  check_target(folder, contents, options.overwrite);
  write_to(folder, [&] {
    std::vector<OutputTree*> trees;
    for (Item& item : contents.items) {
      arrange(item.tree);
      for (auto& [leaf, open, original] : item.tree) {
        // Orbax restores no complex Python number.
        const bool is_complex = leaf.is_array() && number_kind(leaf.dtype) == NumberKind::complex;
        if (is_complex && leaf.kind == LeafKind::scalar) leaf.kind = LeafKind::numpy_array;
      }
      orbax::check_names(item.tree);
      trees.push_back(&item.tree);
    }
    show_progress(trees, options.progress_label);

    Draft draft(folder);
    FilesBeside beside(draft.target().parent_path(), contents.files_beside);
    make_folders(draft.path().parent_path(), draft.path().filename());
    write_contents(draft.path(), contents, beside.digests());
    beside.commit();
    draft.commit(options.overwrite);
  });
}

void save_step(const fs::path& run, const std::string& step, Contents contents,
               std::optional<std::size_t> keep, const SaveOptions& options) {
  const std::optional<orbax::StepName> name = orbax::parse_step_name(step);
  if (!name || step.find('/') != std::string::npos) {
    fail("{}: '{}' is not the name of a step; give one such as 500", run.string(), step);
  }
  if (orbax::is_tree_or_step(run)) {
    fail("{}: is a checkpoint, not a folder of steps; give the folder above it", run.string());
  }
  for (const std::string& other : orbax::list_folder(run)) {
    const std::optional<orbax::StepName> parts = orbax::parse_step_name(other);
    if (other != step && parts && parts->prefix == name->prefix && parts->number == name->number) {
      fail("{}: has that step already, as {}; give that name, or another number", run.string(),
           other);
    }
  }
  remove_abandoned_drafts(run);
  save_checkpoint(run / step, std::move(contents), options);
  if (keep) remove_old_steps(run, *name, *keep);
}

void save_file(const fs::path& file, OutputTree tree, const std::vector<SideFile>& files_beside,
               const SaveOptions& options) {
  const Format format = format_of(file);
  const bool exists = entry_exists(file);
  if (format == Format::orbax || (exists && !fs::is_regular_file(file))) {
    fail("{}: name a file that ends in .msgpack, .safetensors or .npz", file.string());
  }
  if (exists && !options.overwrite) fail_as_taken(file);
  write_to(file, [&] {
    arrange(tree);
    show_progress({&tree}, options.progress_label);
    Draft draft(file);
    FilesBeside beside(file.parent_path(), files_beside);
    if (format == Format::msgpack) write_msgpack(draft.path(), tree);
    if (format == Format::safetensors)
      safetensors::write_file(draft.path(), tree, beside.digests());
    if (format == Format::npz) write_npz_tree(draft.path(), tree, beside.digests());
    beside.commit();
    draft.commit(options.overwrite);
  });
}

}  // namespace motoric
