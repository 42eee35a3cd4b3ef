#include "cli/inspect_outline.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/tree_view.h"
#include "core/text.h"
#include "models/model.h"

namespace motoric::cli {
namespace {

using orbax::Outline;

/// The keys are those of a whole checkpoint, with null for what the file does not tell.
void print_as_json(const std::string& path, const Outline& outline, const Json& family) {
  Json report{{"path", path}, {"family", family}, {"metadata_only", true}};
  for (const char* name : {"leaves", "strings", "empty", "prng_keys"})
    report[name] = Json::object();
  for (std::size_t i = 0; i < outline.leaves.size(); ++i) {
    const Leaf& leaf = outline.leaves[i];
    const std::string name = join_path(leaf.path);
    if (leaf.is_empty()) report["empty"][name] = empty_node_name(leaf.kind);
    if (leaf.kind == LeafKind::string) report["strings"][name] = nullptr;
    if (!leaf.prng_impl.empty()) report["prng_keys"][name] = leaf.prng_impl;
    if (!leaf.is_array()) continue;
    const std::optional<Shape>& piece = outline.write_shapes[i];
    report["leaves"][name] = {
        {"dtype", nullptr}, {"shape", nullptr}, {"write_shape", piece ? Json(*piece) : Json()}};
  }
  print_json(report);
}

std::string describe(const Leaf& leaf, const std::optional<Shape>& piece) {
  if (leaf.is_empty()) return describe_leaf(leaf);
  if (leaf.kind == LeafKind::string) return "string";
  if (leaf.kind == LeafKind::scalar) return "scalar";
  return fmt::format("{}{}", leaf.prng_impl.empty() ? "array" : "key",
                     piece ? " " + format_shape(*piece) : "");
}

}  // namespace

void inspect_outline(const std::string& path, const Outline& outline, bool as_json) {
  print_note(path +
             ": only describes a tree, so it has no dtypes or values, and any shape is that of one "
             "device's piece; give the checkpoint's folder for more");
  if (outline.origin == Outline::Origin::array_metadatas) {
    print_note("it lists only JAX's arrays, and their paths are guessed by splitting names at '.'");
  }
  const Checkpoint tree = Checkpoint::without_values(path, outline.leaves);
  const std::optional<models::Model> model = models::recognise(tree);
  if (as_json) return print_as_json(path, outline, model ? Json(model->family) : Json());

  const auto caption = [&](std::size_t i) {
    return Caption{describe(outline.leaves[i], outline.write_shapes[i])};
  };
  const std::size_t arrays = std::ranges::count_if(outline.leaves, &Leaf::is_array);
  fmt::print("{}\n{}\n\nTree: {} array{}\n{}", printable(path),
             model ? fmt::format("{}: {}", model->family, model->summary)
                   : fmt::format("It cannot be run: {}.", models::explain_unknown(tree)),
             format_count(arrays), arrays == 1 ? "" : "s", draw_tree(outline.leaves, caption));
}

}  // namespace motoric::cli
