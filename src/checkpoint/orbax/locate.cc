#include "checkpoint/orbax/locate.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <optional>
#include <tuple>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/step_metadata.h"
#include "checkpoint/store/store.h"
#include "core/text.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr std::array<std::string_view, 4> usual_items{"default", "pytree", "state", "params"};

std::string list_some(const Names& names) {
  constexpr std::size_t most = 12;
  if (names.size() <= most) return join(names);
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + most}),
                     names.size() - most);
}

template <class Predicate>
Names select(Names names, const Predicate& wanted) {
  std::erase_if(names, [&](const std::string& name) { return !wanted(name); });
  return names;
}

/// The absolute form of a path, to learn the names of the folders above it. A file's own link is
/// not followed.
fs::path real_place(const fs::path& path) {
  std::error_code ignored;
  if (is_folder(path)) return fs::canonical(path, ignored);
  return fs::canonical(fs::absolute(path, ignored).parent_path(), ignored) / path.filename();
}

void check_typed_path(const fs::path& path) {
  const std::string text = path.string();
  if (text.empty()) fail("the checkpoint's path is empty; give its folder");
  if (!entry_exists(path)) {
    if (text.find("://") != std::string::npos) {
      fail("{}: is a URL, and only local files are read; download it first", text);
    }
    if (access(path.c_str(), F_OK) != 0 && errno == EACCES) require_file(path);
    fail("{}: does not exist; check the path", text);
  }
  const fs::path place = real_place(path);
  if (is_unfinished(place.filename().string()) ||
      is_unfinished(place.parent_path().filename().string())) {
    fail("{}: is an unfinished save; wait for it to end, or give an earlier step", text);
  }
}

/// Throws if `path` is one of the files or folders that make up a tree directory.
void refuse_part_of_tree(const fs::path& path) {
  fs::path above = real_place(path);
  for (int level = 0; level < 3 && above.has_relative_path(); ++level) {
    above = above.parent_path();
    if (describes_tree(above)) {
      fail("{}: is only a part of a checkpoint; give {}", path.string(), above.string());
    }
  }
}

/// Whether there is a tree at `path`, or at most `levels` folders below it.
bool holds_tree(const fs::path& path, int levels) {
  if (!is_folder(path)) return may_be_msgpack(path);
  if (is_tree_directory(path) || entry_exists(path / step_metadata_name)) return true;
  return levels > 0 && std::ranges::any_of(list_folder(path), [&](const std::string& name) {
           const bool named_as_one = name.starts_with("checkpoint_") || name.ends_with(".msgpack");
           return (named_as_one || is_folder(path / name)) && holds_tree(path / name, levels - 1);
         });
}

/// An item that would have been chosen, had it not lost its files. No other may stand in for it.
bool is_ruined_usual_item(const fs::path& path) {
  return std::ranges::count(usual_items, path.filename().native()) > 0 && is_folder(path) &&
         (list_folder(path).empty() || has_array_folders(path));
}

/// The trees that a step was saved with, and has no more. People do delete those they do not need.
Names find_lost_items(const fs::path& step) try {
  Names lost;
  for (const auto& [item, handler] : read_step_metadata(step).handlers) {
    const bool is_candidate = !item.empty() && item != resume_name && is_tree_handler(handler);
    if (is_candidate && stays_inside(item) && !is_tree_directory(step / item)) lost.push_back(item);
  }
  return lost;
} catch (const Error&) {
  return {};  // no load needs that file
}

struct Step {
  std::string name;
  long double number;  ///< exact for any 64-bit count
};

/// The children called <number> or <prefix>_<number>, oldest first. A prefix counts only if some
/// child that has it holds a tree, so videos_9 is no step, but an emptied checkpoint_9 is.
std::vector<Step> find_steps(const fs::path& folder, const Names& names) {
  std::map<std::string, std::vector<Step>> by_prefix;
  for (const std::string& name : names) {
    if (name.starts_with("events.out.tfevents.")) continue;  // ends in a host's name, such as gpu_7
    const std::size_t start = name.rfind('_') + 1;           // 0 if there is none
    const std::string_view ending = std::string_view(name).substr(start);
    if (const auto count = parse_digits(ending)) {
      by_prefix[name.substr(0, start)].push_back({name, static_cast<long double>(*count)});
    } else if (const auto number = parse_number(ending); number && start > 0) {
      by_prefix[name.substr(0, start)].push_back({name, *number});  // Flax allows any float
    }
  }
  std::vector<Step> steps;
  for (const auto& [prefix, group] : by_prefix) {
    const auto is_real = [&](const Step& step) { return holds_tree(folder / step.name, 2); };
    if (std::ranges::any_of(group, is_real)) steps.insert(steps.end(), group.begin(), group.end());
  }
  std::ranges::sort(steps, {}, [](const Step& step) { return std::tie(step.number, step.name); });
  return steps;
}

/// For a folder under which no tree was found.
[[noreturn]] void explain_no_checkpoint(const fs::path& folder) {
  const std::string where = folder.string();
  if (access(folder.c_str(), R_OK | X_OK) != 0) {
    fail("{}: cannot be listed: {}; check its permissions", where, std::strerror(errno));
  }
  refuse_part_of_tree(folder);
  if (has_array_folders(folder)) fail_without_description(folder);
  if (is_resume_item(folder / resume_name)) {
    fail("{}: has lost its weights, and holds only the trainer's item {}; copy it again, whole",
         where, resume_name);
  }
  const Names names = list_folder(folder);
  for (const std::string& name : names) {
    if (name.find('\\') != std::string::npos) {
      fail("{}: is not a checkpoint, and {}", where, flat_names_advice);
    }
    if (is_unfinished(name)) {
      fail("{}: holds only the unfinished save {}; wait for it to end", where, name);
    }
    for (const std::string_view ending : {".zip", ".tar", ".tgz", ".gz", ".xz", ".zst", ".7z"}) {
      if (name.ends_with(ending)) {
        fail("{}: is not a checkpoint, but holds the archive {}; unpack it first", where, name);
      }
    }
  }
  if (const fs::path place = real_place(folder);
      entry_exists(place.parent_path() / step_metadata_name) && !names.empty()) {
    fail("{}: is not a checkpoint, but an item that holds no arrays; give {}", where,
         place.parent_path().string());
  }
  fail(
      "{}: is not a checkpoint: it has no _METADATA, manifest.ocdbt or msgpack file, and no step "
      "or item that has ({}); give the folder that Orbax or Flax saved",
      where, names.empty() ? "it is empty" : "it holds " + list_some(names));
}

class Search {
 public:
  Search(const Notes& notes, bool any_item) : notes_(notes), any_item_(any_item) {}

  Location run(const fs::path& start) && {
    found_.path = start;
    try {
      constexpr int most_levels = 8;  // links can form a loop
      for (int level = 0; is_folder(found_.path) && !is_tree_directory(found_.path); ++level) {
        if (level == most_levels) explain_no_checkpoint(found_.path);
        const std::string child = choose_child(found_.path);
        list_resume_item();
        found_.path /= child;
      }
      list_resume_item();
      const bool is_whole =
          is_folder(found_.path) ? describes_tree(found_.path) : may_be_msgpack(found_.path);
      if (!is_whole && !is_resume_item(found_.path)) refuse_part_of_tree(found_.path);
    } catch (const Error& error) {
      found_.rethrow(error);
    }
    return std::move(found_);
  }

 private:
  void list_resume_item() {
    const fs::path item = found_.path / resume_name;
    if (is_resume_item(item)) found_.other_items.push_back(item);
  }

  std::string choose_child(const fs::path& folder) {
    const Names all = list_folder(folder);
    const Names names = select(all, [&](const std::string& name) {
      return !is_unfinished(name) && !is_resume_item(folder / name);
    });
    std::optional<std::string> child;
    if (!entry_exists(folder / step_metadata_name)) child = choose_step(folder, names);
    if (!child) child = choose_item(folder, names);
    if (!child) child = choose_wrapped(folder, names);
    if (!child) explain_no_checkpoint(folder);
    if (const Names unfinished = select(all, is_unfinished); !unfinished.empty()) {
      note(folder, "passing over the unfinished " + list_some(unfinished));
    }
    return *child;
  }

  std::optional<std::string> choose_step(const fs::path& folder, const Names& names) {
    const std::vector<Step> steps = find_steps(folder, names);
    if (steps.empty()) return std::nullopt;
    const Step& newest = steps.back();
    if (steps.size() > 1) {
      const Step& older = steps[steps.size() - 2];
      if (older.number == newest.number)
        ask(folder, "steps of one number", {older.name, newest.name});
      found_.older_step = folder / older.name;
      note(folder, fmt::format("using {}, the newest of {} steps", newest.name, steps.size()));
    }
    return newest.name;
  }

  std::optional<std::string> choose_item(const fs::path& folder, const Names& names) {
    const Names items = select(names, [&](const std::string& name) {
      return is_tree_directory(folder / name) || is_ruined_usual_item(folder / name);
    });
    if (items.empty()) return std::nullopt;
    const auto* const usual = std::ranges::find_first_of(usual_items, items);
    const bool is_tie = items.size() > 1 && usual == usual_items.end();
    if (is_tie && !(any_item_ && entry_exists(folder / step_metadata_name))) {
      ask(folder, "several items", items);
    }
    std::string name = usual == usual_items.end() ? items.front() : std::string(*usual);
    if (const Names lost = find_lost_items(folder); !lost.empty()) {
      note(folder, fmt::format("using the item {}; the step was also saved with {}, now absent",
                               name, list_some(lost)));
    } else if (items.size() > 1 && !any_item_) {
      note(folder, fmt::format("using the item {}, of {}", name, list_some(items)));
    }
    for (const std::string& item : items) {
      if (item != name) found_.other_items.push_back(folder / item);
    }
    return name;
  }

  /// The one child that leads to a tree, as when an archive was unpacked into a folder of its own.
  std::optional<std::string> choose_wrapped(const fs::path& folder, const Names& names) {
    const Names holders = select(names, [&](const std::string& name) {
      return (name.ends_with(".msgpack") || is_folder(folder / name)) &&
             holds_tree(folder / name, 2);
    });
    if (holders.empty()) return std::nullopt;
    if (holders.size() > 1) ask(folder, "several checkpoints", holders);
    note(folder, fmt::format("using {}, the only checkpoint in it", holders.front()));
    return holders.front();
  }

  [[noreturn]] void ask(const fs::path& folder, std::string_view what, const Names& names) {
    found_.older_step.clear();  // nothing is damaged, so an older step is no cure
    fail("{}: holds {} ({}); give the path of one, such as {}", folder.string(), what,
         list_some(names), (folder / names.back()).string());
  }

  void note(const fs::path& folder, std::string_view text) const {
    if (notes_) notes_(fmt::format("{}: {}", folder.string(), text));
  }

  const Notes& notes_;
  bool any_item_;
  Location found_;
};

}  // namespace

void Location::rethrow(const Error& error) const {
  // Names come from files, and a library's user may print the message as it is.
  const std::string message = printable_lines(error.what());
  if (older_step.empty()) throw Error(message);
  fail(
      "{}\nThat is in the newest step, which a running trainer may be writing or deleting; to use "
      "the one before, give {}",
      message, printable(older_step.string()));
}

Location locate(const fs::path& path, const Notes& notes, bool any_item) {
  check_typed_path(path);
  return Search(notes, any_item).run(path);
}

}  // namespace motoric::orbax
