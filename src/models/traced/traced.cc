#include "models/traced/traced.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "graph/primitives/source.h"
#include "models/traced/entry_reader.h"
#include "nn/stored_weight.h"

namespace motoric::models::traced {
namespace {

/// An NNX state is saved with "value" at the end of each path, or without.
std::string plain_path(std::string path) {
  constexpr std::string_view ending = "/value";
  if (path.ends_with(ending)) path.resize(path.size() - ending.size());
  return path;
}

bool is_trainers_key(std::string_view key) {
  const auto keys = {"opt_state", "optimizer", "optimizer_state", "step", "key", "rng"};
  return std::ranges::count(keys, key) > 0;
}

/// Finds the traced weights in a tree, which may be a whole training state around them.
class Placement {
 public:
  Placement(const Checkpoint& checkpoint, std::vector<ListedWeight> listed, std::string file)
      : checkpoint_(checkpoint), listed_(std::move(listed)), file_(std::move(file)) {
    for (ListedWeight& weight : listed_) weight.path = plain_path(weight.path);
    for (const Leaf& leaf : checkpoint.leaves()) {
      if (leaf.is_array()) arrays_[plain_path(join_path(leaf.path))] = &leaf;
    }
    scales_ = nn::list_scales(checkpoint);
  }

  /// What comes before the listed paths: "", or such as "params/".
  std::string find_prefix(Settings& settings) const {
    std::string prefix = settings.text(
        {"weights", std::nullopt, settings.is_given("weights") ? "" : guess_prefix()});
    if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';
    if (const std::string misfit = explain_misfit(prefix); !misfit.empty()) {
      throw Misfit(fmt::format(
          "{}: {}, so it is not the network that {} was traced from; trace this one, or name the "
          "place of its weights with --set weights=PATH",
          checkpoint_.location().string(), misfit, file_));
    }
    return prefix;
  }

  graph::Values read(const std::string& prefix) const {
    graph::Values values;
    for (const auto& [path, shape, is_whole] : listed_) {
      const Leaf& leaf = *arrays_.at(prefix + path);
      // A function that was traced with whole numbers applies any scale itself.
      graph::Constant weight(join_path(leaf.path), shape,
                             [checkpoint = checkpoint_, &leaf, is_bare = is_whole] {
                               if (is_bare) return to_float32(checkpoint.read(leaf));
                               return nn::load_weight(checkpoint, leaf, nn::Domain::any);
                             });
      weight.is_narrow = leaf.dtype == DType::bfloat16;
      values.push_back(graph::apply(std::move(weight), {}));
    }
    return values;
  }

 private:
  std::string guess_prefix() const {
    if (listed_.empty() || arrays_.contains(listed_[0].path)) return "";
    std::vector<std::string> found;
    for (const auto& [path, leaf] : arrays_) {
      if (!path.ends_with("/" + listed_[0].path)) continue;
      const std::string prefix = path.substr(0, path.size() - listed_[0].path.size() - 1);
      if (std::ranges::none_of(split(prefix, '/'), is_trainers_key)) found.push_back(prefix);
    }
    if (found.size() <= 1) return found.empty() ? "" : found[0];
    fail("{}: has weights for {} under each of {}; choose with --set weights={}",
         checkpoint_.location().string(), file_, join(found), found[0]);
  }

  std::string explain_misfit(const std::string& prefix) const {
    std::set<std::string> known;
    for (const auto& [path, shape, is_whole] : listed_) {
      const auto found = arrays_.find(prefix + path);
      if (found == arrays_.end()) return fmt::format("has no {}{}", prefix, path);
      if (found->second->shape != shape) {
        return fmt::format("has {} of shape {}, and not {}", found->first,
                           format_shape(found->second->shape), format_shape(shape));
      }
      if (!is_whole && found->second->dtype == DType::int8 &&
          nn::find_scale(checkpoint_, *found->second) == nullptr)
        return fmt::format("has {0} in int8, with no {0}_scale", found->first);
      known.insert(found->first);
    }
    for (const auto& [path, leaf] : arrays_) {
      if (!path.starts_with(prefix) || known.contains(path) || scales_.contains(leaf)) continue;
      if (!is_trainers_key(split(std::string_view(path).substr(prefix.size()), '/')[0]))
        return fmt::format("has {}, for which the graph has no place", path);
    }
    return "";
  }

  const Checkpoint& checkpoint_;
  std::vector<ListedWeight> listed_;
  std::string file_;
  std::map<std::string, const Leaf*> arrays_;
  std::unordered_set<const Leaf*> scales_;
};

}  // namespace

Model outline(const Checkpoint& checkpoint) {
  Model model{"traced", "a JAX function, traced in Python", checkpoint.location()};
  model.evidence = "Opening it checks the graph against JAX's outputs for the example inputs.";
  return model;
}

Model describe(const Checkpoint& checkpoint, const std::filesystem::path& graph_file,
               Settings& settings) {
  const Json document = read_json_file(graph_file);
  const Placement placement(checkpoint, list_weights(document, graph_file), graph_file);
  const std::string prefix = placement.find_prefix(settings);
  Model model = outline(checkpoint);
  model.entries.push_back(read_entry(document, graph_file, {.weights = placement.read(prefix)}));

  std::error_code ignored;
  if (!equivalent(graph_file.parent_path(), checkpoint.location(), ignored) &&
      is_directory(checkpoint.location(), ignored))
    model.doubt(fmt::format("the graph is taken from {}", graph_file.string()));
  if (!prefix.empty() && !settings.is_given("weights"))
    model.doubt(fmt::format("the weights are taken from under {}", prefix));
  return model;
}

}  // namespace motoric::models::traced
