#include "checkpoint/convert/convert.h"

#include <algorithm>
#include <set>

#include "checkpoint/convert/cast.h"
#include "checkpoint/convert/selection.h"
#include "checkpoint/convert/surroundings.h"
#include "checkpoint/graph_file.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/locate.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view progress_label = "converting";

bool has_step_metadata(const fs::path& folder) {
  return entry_exists(folder / orbax::step_metadata_name);
}

/// Whether a name promises a format that is not written, or misspells one that is.
bool has_foreign_ending(const fs::path& path) {
  const auto endings = {".safetensor", ".npy", ".pkl", ".pt", ".pth", ".onnx", ".h5", ".zip"};
  return std::ranges::count(endings, lower_case(path.extension().native())) > 0;
}

class Converter {
 public:
  Converter(const Conversion& job, const Notes& notes) : job_(job), notes_(notes) {}

  Converted run() && {
    const bool is_folder = format_of(job_.target) == Format::orbax;
    if (!job_.step.empty() && !is_folder) {
      fail("{}: is a single file, and has no steps; leave out --step", job_.target.string());
    }
    if (job_.keep && job_.step.empty()) fail("--keep counts steps; give --step too");
    const bool takes_all = is_folder && !is_narrowed() && job_.drop.empty();
    const orbax::Location location = orbax::locate(job_.source, notes_, takes_all);
    tree_ = location.path;
    OutputTree leaves;
    try {
      leaves = open(tree_, true);
    } catch (const Error& error) {
      location.rethrow(error);
    }
    is_folder ? to_folder(std::move(leaves)) : to_file(std::move(leaves));
    if (has_foreign_ending(job_.target)) {
      note(fmt::format("{}: is an Orbax folder; only .msgpack, .safetensors and .npz give a file",
                       job_.target.string()));
    }
    return std::move(result_);
  }

 private:
  bool is_narrowed() const { return job_.choose || !job_.select.empty(); }
  void note(std::string_view text) const {
    if (notes_) notes_(text);
  }

  void note_left_out(const fs::path& folder) const { note(folder.string() + ": is left out"); }

  OutputTree open(const fs::path& location, bool is_main) {
    // All files are checked, so that a copy never gives damage new digests.
    const Checkpoint checkpoint =
        Checkpoint::open(location, notes_, [](const Error& error) { throw error; });
    if (is_main) {
      configuration_ = find_configuration(location);
      std::ranges::move(find_task_files(checkpoint), std::back_inserter(configuration_));
      if (const std::optional<fs::path> graph = find_graph_file(location))
        configuration_.push_back({0, std::string(graph_file_name), *graph, false});
    }
    OutputTree tree = is_main && job_.choose ? job_.choose(checkpoint) : tree_of(checkpoint);
    if (is_main && !(job_.select.empty() && job_.drop.empty())) {
      tree = select_leaves(tree, job_.select, job_.drop, location.string());
    }
    check_present(checkpoint, tree);
    if (job_.cast && (is_main || !orbax::is_resume_item(location))) {
      cast_floats(tree, *job_.cast, location.string());
    }
    result_.leaves += tree.size();
    for (const OutputLeaf& entry : tree) result_.bytes += entry.leaf.byte_size();
    return tree;
  }

  static void check_present(const Checkpoint& checkpoint, const OutputTree& tree) {
    std::vector<const Leaf*> needed;
    for (const OutputLeaf& entry : tree) {
      if (entry.original != nullptr) needed.push_back(entry.original);
    }
    checkpoint.check_present(needed);
  }

  void add(std::vector<SideFile>& files, const fs::path& name, const fs::path& file,
           bool is_needed = true) {
    if (!taken_.insert(name).second) return;
    files.push_back({name, file, is_needed});
    result_.side_files.push_back(name);
  }

  void to_file(OutputTree leaves) {
    std::vector<SideFile> files;
    for (const Configuration& found : configuration_) {
      add(files, found.name, found.file, found.is_needed);
    }
    save_file(job_.target, std::move(leaves), files, options());
    result_.path = job_.target;
    if (format_of(job_.target) == Format::msgpack) {
      note(
          fmt::format("{}: as in Flax, sequences became dicts, typed keys became plain arrays, and "
                      "there are no digests",
                      job_.target.string()));
    }
  }

  void to_folder(OutputTree leaves) {
    const bool is_file = !orbax::is_folder(tree_);
    // Where the tree lies under the folder that the user named.
    fs::path place = is_file || tree_ == job_.source ? "" : tree_.lexically_relative(job_.source);
    const bool is_item =
        !place.empty() &&
        (has_step_metadata(tree_.parent_path()) ||
         !(has_step_metadata(tree_) || orbax::parse_step_name(place.filename().native())));
    const bool needs_step = std::ranges::any_of(configuration_, &Configuration::needs_step);
    std::string item = is_item ? place.filename() : "";
    if (!is_item && (!job_.step.empty() || (place.empty() && needs_step))) {
      item = needs_step && !is_file ? fs::canonical(tree_).filename() : "default";
      if (item == resume_item) item = "default";  // or the copy would not open
      if (job_.step.empty()) {
        note(
            fmt::format("{}: is saved as a step, so that the item {} has its configuration beside "
                        "it",
                        job_.target.string(), item));
      }
    }
    if (job_.step.empty()) contents_.subfolder = is_item ? place.parent_path() : place;
    place = (contents_.subfolder / item).lexically_normal();
    if (!place.has_filename()) place = place.parent_path();

    contents_.items.push_back({item, std::move(leaves), orbax::read_custom_metadata(tree_)});
    contents_.metadata = orbax::read_step_metadata(is_item ? tree_.parent_path() : tree_);
    std::erase_if(contents_.metadata.handlers, [&](const auto& handler) {
      return handler.first == item && !orbax::is_tree_handler(handler.second);
    });
    for (const Configuration& found : configuration_) add_configuration(found, place, is_file);
    add_own_files(tree_, place);
    for (const std::string& name : orbax::list_folder(tree_)) {
      if (orbax::is_foreign_folder(tree_ / name)) note_left_out(tree_ / name);
    }
    if (is_item) {
      add_other_items(tree_.parent_path());
    } else if (orbax::is_resume_item(tree_ / resume_item)) {
      add_other_tree(tree_ / resume_item);
    }
    if (job_.step.empty() && !is_file) add_files_of_run();
    save(place);
  }

  /// As far above the copy as it was above the original, or else as high as the copy reaches.
  void add_configuration(const Configuration& found, fs::path place, bool is_file) {
    std::size_t level = found.level + (is_file && found.needs_step ? 1 : 0);
    for (; level > 0 && !place.empty(); --level) place = place.parent_path();
    const bool is_of_run = level > 0 && !job_.step.empty();
    add(is_of_run ? contents_.files_beside : contents_.files, place / found.name, found.file,
        found.is_needed);
  }

  void add_own_files(const fs::path& folder, const fs::path& place) {
    for (const std::string& name : list_own_files(folder)) {
      add(contents_.files, place / name, folder / name);
    }
  }

  void add_other_tree(const fs::path& folder) {
    if (is_narrowed()) return note_left_out(folder);
    const std::string name = folder.filename();
    contents_.items.push_back({name, open(folder, false), orbax::read_custom_metadata(folder)});
    add_own_files(folder, contents_.subfolder / name);
  }

  /// A folder that Orbax did not mark as a step may hold anything, so only sure items are taken.
  void add_other_items(const fs::path& step) {
    const bool is_marked = has_step_metadata(step);
    if (is_marked) add_own_files(step, contents_.subfolder);
    for (const std::string& name : orbax::list_folder(step)) {
      const fs::path folder = step / name;
      if (folder == tree_ || !orbax::is_folder(folder) || orbax::is_unfinished(name)) continue;
      const fs::path place = contents_.subfolder / name;
      const auto handler = contents_.metadata.handlers.find(name);
      const bool is_tree =
          orbax::is_tree_directory(folder) &&
          (handler == contents_.metadata.handlers.end() || orbax::is_tree_handler(handler->second));
      if (is_tree) {
        add_other_tree(folder);
      } else if (!orbax::is_json_item(folder) && (is_narrowed() || !is_marked)) {
        note_left_out(folder);
      } else {
        for (const std::string& file : list_files_under(folder)) {
          add(contents_.files, place / file, folder / file);
        }
      }
    }
  }

  /// Notes on the run, in each folder from the named one down to the step. No load reads them.
  void add_files_of_run() {
    fs::path place;
    for (const fs::path& next : tree_.lexically_relative(job_.source)) {
      std::vector<std::string> names = list_own_files(job_.source / place);
      std::erase_if(names, [](const std::string& name) {
        return !name.ends_with(".json") && !name.ends_with(".yaml") && !name.ends_with(".yml");
      });
      names.emplace_back("metadata/_ROOT_METADATA");
      for (const std::string& name : names) {
        const fs::path file = job_.source / place / name;
        if (fs::is_regular_file(file)) add(contents_.files, place / name, file, false);
      }
      place /= next;
    }
  }

  void save(const fs::path& place) {
    result_.path = job_.target;
    if (job_.step.empty()) {
      save_checkpoint(job_.target, std::move(contents_), options());
    } else {
      save_step(job_.target, job_.step, std::move(contents_), job_.keep, options());
      result_.path /= job_.step;
    }
    if (!place.empty()) result_.path /= place;
  }

  SaveOptions options() const { return {job_.overwrite, std::string(progress_label)}; }

  const Conversion& job_;
  const Notes& notes_;
  fs::path tree_;
  std::vector<Configuration> configuration_;
  Contents contents_;
  std::set<fs::path> taken_;
  Converted result_;
};

}  // namespace

Converted convert(const Conversion& conversion, const Notes& notes) {
  return Converter(conversion, notes).run();
}

}  // namespace motoric
