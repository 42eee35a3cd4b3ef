#include "train/pi05/network.h"

#include <algorithm>

#include "core/text.h"

namespace motoric::train::pi05 {

using optim::path_of;
using optim::operator/;

Origin Origin::drawn(optim::Blueprint blueprint, const std::filesystem::path& place) {
  std::vector<Leaf> leaves = blueprint.leaves();
  std::string root = "params/" + leaves[0].path[1].name;
  return {Checkpoint::without_values(place, std::move(leaves)), std::move(root),
          std::move(blueprint)};
}

Network::Network(std::optional<Origin> policy, std::optional<Origin> module,
                 std::span<const Stage> stages)
    : policy_(std::move(policy)), module_(std::move(module)) {
  if (policy_) list(*policy_, "pi0");
  if (module_) list(*module_, "wm");
  for (const Entry& entry : entries_) {
    const auto changes = [&](const Stage& stage) {
      return stage.trains(entry.name) ||
             (stage.kind.flow == StageKind::Flow::zeros && entry.origin != &*policy_);
    };
    if (!entry.origin->blueprint && std::ranges::none_of(stages, changes)) continue;
    held_leaves_.push_back(*entry.leaf);
    names_[join_path(entry.leaf->path)] = entry.name;
  }
}

void Network::list(const Origin& origin, const std::string& part) {
  const Path root = path_of(origin.root);
  const std::vector<Leaf>& leaves = origin.tree.leaves();
  const bool ends_in_value = std::ranges::all_of(
      leaves, [](const Leaf& leaf) { return leaf.is_empty() || leaf.path.back().name == "value"; });
  for (const Leaf& leaf : leaves) {
    if (!leaf.is_array() || !join_path(leaf.path).starts_with(origin.root + "/")) continue;
    const Path below(leaf.path.begin() + std::ssize(root),
                     leaf.path.end() - (ends_in_value ? 1 : 0));
    entries_.push_back({&origin, &leaf, path_of(part) / below});
  }
}

void Network::load(std::uint64_t seed, kernels::Team& team) {
  held_ = optim::Variables(held_leaves_);
  for (const std::optional<Origin>* origin : {&policy_, &module_}) {
    if (!*origin) continue;
    if ((*origin)->blueprint) {
      (*origin)->blueprint->initialise(held_, origin == &policy_ ? seed : ~seed, team);
      continue;
    }
    optim::LiveTree tree;
    for (const Entry& entry : entries_) {
      const std::span<float> values = held_.find(join_path(entry.leaf->path));
      if (entry.origin == &**origin && !values.empty())
        tree.add(entry.leaf->path, values, entry.leaf->shape);
    }
    tree.restore((*origin)->tree);
  }
}

void Network::restore(const Checkpoint& saved) const {
  optim::LiveTree tree;
  held_.describe(tree);
  tree.restore(saved,
               [&](const std::string& path) { return join_path(saved_path(names_.at(path))); });
}

std::vector<Leaf> Network::trained_in(const Stage& stage) const {
  std::vector<Leaf> leaves = held_leaves_;
  std::erase_if(leaves, [&](const Leaf& leaf) { return !stage.trains(name_of(leaf.path)); });
  return leaves;
}

std::size_t Network::parameter_count() const {
  std::size_t count = 0;
  for (const Entry& entry : entries_) count += element_count(entry.leaf->shape);
  return count;
}

Network::Scopes::Scopes(const Network& network)
    : network_(network), training_{.changes = [&network](const std::string& path) {
        return network.names_.contains(path);
      }} {}

nn::Scope Network::Scopes::open(const std::optional<Origin>& origin,
                                std::optional<nn::Weights>& weights) {
  if (!weights) weights.emplace(origin.value().tree, &training_);
  nn::Scope scope = weights->root();
  for (const std::string_view key : split(origin->root, '/')) scope = scope / key;
  return scope;
}

void Network::blank_module() const {
  for (const auto& [path, name] : names_) {
    if (name[0].name == "wm" && name[2].name == "mean_head")
      std::ranges::fill(held_.find(path), 0.0F);
  }
}

Path Network::saved_path(const Path& name) const {
  return path_of("params") / Path(name.begin() + (policy_ && module_ ? 0 : 1), name.end());
}

OutputLeaf Network::output_leaf(const Entry& entry, Path path) const {
  if (const std::span<float> values = held_.find(join_path(entry.leaf->path)); !values.empty()) {
    optim::LiveTree tree;
    tree.add(std::move(path), values, entry.leaf->shape, LeafKind::numpy_array);
    return tree.output()[0];
  }
  OutputLeaf copy = OutputLeaf::of(entry.origin->tree, *entry.leaf);
  copy.leaf.path = std::move(path);
  copy.leaf.kind = LeafKind::numpy_array;
  return copy;
}

OutputTree Network::output() const {
  OutputTree tree;
  for (const Entry& entry : entries_) tree.push_back(output_leaf(entry, saved_path(entry.name)));
  return tree;
}

OutputTree Network::output_module() const {
  OutputTree tree;
  for (const Entry& entry : entries_) {
    if (entry.name[0].name != "wm") continue;
    tree.push_back(
        output_leaf(entry, path_of("params") / Path(entry.name.begin() + 1, entry.name.end())));
  }
  return tree;
}

}  // namespace motoric::train::pi05
