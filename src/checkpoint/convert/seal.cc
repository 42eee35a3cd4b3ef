#include "checkpoint/convert/seal.h"

#include <algorithm>

#include "checkpoint/convert/surroundings.h"
#include "checkpoint/integrity/check.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/draft.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/locate.h"
#include "checkpoint/writer.h"
#include "core/progress.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;
using integrity::Digests;
using Changes = std::vector<std::string>;

Digests digest_all(const Checkpoint& checkpoint) {
  Digests digests;
  integrity::TreeHasher tree;
  std::uint64_t total = 0;
  for (const Leaf& leaf : checkpoint.leaves()) total += leaf.byte_size();
  ProgressBar progress("sealing", total);
  for (const Leaf& leaf : checkpoint.leaves()) {
    tree.add(leaf);
    if (!leaf.is_array()) continue;
    integrity::Hasher hasher;
    ArrayStream stream = checkpoint.stream(leaf);
    for (auto piece = stream.next(); !piece.empty(); piece = stream.next()) {
      hasher.add(piece);
      progress.advance(piece.size());
    }
    digests.arrays.push_back(hasher.result());
  }
  digests.tree = tree.result();
  return digests;
}

/// Brings `files` up to date, and adds the configuration files that it lacks.
void update_files(const fs::path& location, std::vector<integrity::FileDigest>& files,
                  Changes& changes) {
  for (const Configuration& found : find_configuration(location)) {
    std::string name = found.name;
    for (std::size_t level = 0; level < found.level; ++level) name.insert(0, "../");
    const bool is_reached = found.level == 0 || orbax::is_folder(location);
    if (is_reached && std::ranges::count(files, name, &integrity::FileDigest::name) == 0) {
      files.push_back({name});
    }
  }
  std::vector<integrity::FileDigest> present;
  for (const auto& [name, saved, is_needed] : files) {
    const fs::path file = integrity::place_of(location, name);
    const bool exists = entry_exists(file);
    if (exists) present.push_back({name, integrity::hash_file(file), is_needed});
    if (exists && present.back().hash == saved) continue;
    std::string change = file.string() + (exists ? ": taken as it is" : ": taken as removed");
    if (std::ranges::count(changes, change) == 0) changes.push_back(std::move(change));
  }
  files = std::move(present);
}

void seal_folder(const Checkpoint& checkpoint, Changes& changes) {
  const fs::path& folder = checkpoint.location();
  Digests digests =
      checkpoint.digests() != nullptr ? *checkpoint.digests() : digest_all(checkpoint);
  if (checkpoint.digests() == nullptr) {
    changes.push_back(folder.string() + ": its tree and arrays are taken as they are");
  }
  update_files(folder, digests.files, changes);
  Draft draft(folder / integrity::digests_name);
  write_new_file(draft.path(), integrity::encode_digests(digests));
  draft.commit(true);
}

/// The digests are inside the file, so it is saved anew.
void seal_file(const Checkpoint& checkpoint, Changes& changes) {
  const fs::path& file = checkpoint.location();
  if (checkpoint.digests() == nullptr) {
    fail("{}: has no digests; convert it to get a copy that has", file.string());
  }
  std::vector<integrity::FileDigest> digests = checkpoint.digests()->files;
  update_files(file, digests, changes);
  std::vector<SideFile> beside;
  beside.reserve(digests.size());
  for (const auto& [name, hash, is_needed] : digests) {
    beside.push_back({name, integrity::place_of(file, name), is_needed});
  }
  if (!changes.empty()) save_file(file, tree_of(checkpoint), beside, {true, "sealing"});
}

/// The places of the trees that share side files with this one. A step may itself be a tree.
std::vector<fs::path> list_step(const fs::path& tree) {
  fs::path step = orbax::folder_above(tree);
  if (step.empty()) step = ".";
  if (!entry_exists(step / orbax::step_metadata_name)) return {tree / resume_item};
  std::vector<fs::path> places{step};
  for (const std::string& name : orbax::list_folder(step)) places.push_back(step / name);
  return places;
}

}  // namespace

Changes seal(const fs::path& path, const Notes& notes) {
  const auto [location, older_step, other_items] = orbax::locate(path, notes, true);
  Changes changes;
  if (!orbax::is_folder(location)) {
    seal_file(Checkpoint::open_unsealed(location, notes), changes);
    return changes;
  }
  seal_folder(Checkpoint::open_unsealed(location, notes), changes);
  for (const fs::path& item : other_items)
    seal_folder(Checkpoint::open_unsealed(item, notes), changes);
  // An item that was named alone shares its side files with the others that have digests.
  if (!other_items.empty()) return changes;
  for (const fs::path& item : list_step(location)) {
    if (entry_exists(item / integrity::digests_name) && !fs::equivalent(item, location)) {
      seal_folder(Checkpoint::open_unsealed(item, notes), changes);
    }
  }
  return changes;
}

}  // namespace motoric
