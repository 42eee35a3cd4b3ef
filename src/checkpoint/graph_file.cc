#include "checkpoint/graph_file.h"

#include <algorithm>

#include "checkpoint/orbax/folder.h"
#include "core/file.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_in_other_steps(const fs::path& step, const fs::path& item) {
  const std::optional<orbax::StepName> own = orbax::parse_step_name(step.filename().native());
  if (!own) return std::nullopt;
  std::optional<fs::path> found;
  for (const auto& [name, folder] : orbax::list_steps(step.parent_path())) {
    if (found && name.number > own->number) break;
    for (const fs::path& file : {folder / graph_file_name, folder / item / graph_file_name}) {
      if (name.prefix == own->prefix && is_there(file)) found = file;
    }
  }
  return found;
}

}  // namespace

std::optional<fs::path> find_graph_file(const fs::path& tree) {
  const bool is_file = !orbax::is_folder(tree);
  const fs::path own = is_file ? tree.parent_path() : tree;
  if (is_there(own / graph_file_name)) return own / graph_file_name;
  if (is_file) return std::nullopt;

  std::error_code ignored;
  fs::path step = fs::absolute(tree, ignored).lexically_normal();
  if (!step.has_filename()) step = step.parent_path();
  fs::path item;
  if (!orbax::parse_step_name(step.filename().native())) {
    item = step.filename();
    step = step.parent_path();
  }
  const bool is_in_run = orbax::parse_step_name(step.filename().native()).has_value();
  if (is_there(step / graph_file_name)) return step / graph_file_name;
  if (is_in_run && is_there(step.parent_path() / graph_file_name))
    return step.parent_path() / graph_file_name;
  return find_in_other_steps(step, item);
}

}  // namespace motoric
