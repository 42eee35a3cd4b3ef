#include "models/inference.h"

#include <algorithm>
#include <set>

#include "checkpoint/convert/selection.h"
#include "graph/primitives/source.h"
#include "models/model.h"

namespace motoric::models {
namespace {

using Names = std::set<std::string>;

bool is_critic(const Model& model, const Entry& entry) {
  return &entry != &model.entries.front() &&
         (entry.name == "value" || std::ranges::count(entry.outputs, "value", &Port::name) > 0);
}

Names weights_of(const Model& model, bool of_critics) {
  Names labels;
  for (const Entry& entry : model.entries) {
    if (is_critic(model, entry) != of_critics) continue;
    for (std::string& label : graph::weight_labels(entry.function)) labels.insert(std::move(label));
  }
  return labels;
}

/// All that a caller of the entries that act can tell of a model.
Names behaviour_of(const Model& model) {
  Names facts = weights_of(model, false);
  facts.insert("family " + model.family);
  for (const std::string& input : model.unread_inputs) facts.insert("unread " + input);
  for (const Entry& entry : model.entries) {
    if (is_critic(model, entry) || !entry.refusal.empty()) continue;
    for (const auto* ports : {&entry.inputs, &entry.outputs}) {
      for (const Port& port : *ports) {
        facts.insert(fmt::format("{} {} {}", entry.name, port.name, format_axes(port.shape)));
      }
    }
  }
  return facts;
}

std::string branch_of(const Leaf& leaf) { return leaf.path.empty() ? "" : leaf.path.front().name; }

OutputTree with_one_row(OutputTree tree, const std::string& branch) {
  for (OutputLeaf& entry : tree) {
    if (branch_of(entry.leaf) != branch || !entry.leaf.is_array()) continue;
    if (!entry.leaf.shape.empty()) entry.leaf.shape.front() = 1;
    entry = {entry.leaf,
             [] { return [](auto output) { std::ranges::fill(output, std::byte{}); }; }};
  }
  return tree;
}

class Pruner {
 public:
  Pruner(const Checkpoint& checkpoint, const Overrides& overrides, const Model& model)
      : checkpoint_(checkpoint), overrides_(overrides), model_(model), tree_(tree_of(checkpoint)) {}

  /// Tries each branch of the root in turn. One that has weights for acting loses only the
  /// critic's, so that the original system still finds its counters there.
  OutputTree run() && {
    const Names needed = weights_of(model_, false);
    const Names critics = weights_of(model_, true);
    std::map<std::string, bool> has_needed;
    for (const Leaf& leaf : checkpoint_.leaves()) {
      has_needed[branch_of(leaf)] |= needed.contains(join_path(leaf.path));
    }
    for (const auto& [branch, acts] : has_needed) {
      const bool is_dropped = try_tree(keep_leaves(tree_, [&](const Leaf& leaf) {
        const std::string label = join_path(leaf.path);
        return branch_of(leaf) != branch ||
               (acts && (needed.contains(label) || !critics.contains(label)));
      }));
      const auto is_read = [&](const OutputLeaf& entry) {
        return branch_of(entry.leaf) == branch && critics.contains(join_path(entry.leaf.path));
      };
      if (!is_dropped && !acts && std::ranges::none_of(tree_, is_read)) {
        try_tree(with_one_row(tree_, branch));
      }
    }
    return std::move(tree_);
  }

 private:
  bool try_tree(OutputTree candidate) {
    if (!acts_the_same(candidate)) return false;
    tree_ = std::move(candidate);
    return true;
  }

  bool acts_the_same(const OutputTree& tree) const try {
    std::vector<Leaf> leaves(tree.size());
    std::ranges::transform(tree, leaves.begin(), &OutputLeaf::leaf);
    const std::optional<Model> model =
        describe(Checkpoint::without_values(checkpoint_.location(), std::move(leaves)), overrides_);
    const auto is_unchanged = [&](const Choice& choice) {
      const auto before = std::ranges::find(model_.settings, choice.name, &Choice::name);
      return before != model_.settings.end() && before->value == choice.value;
    };
    return model && behaviour_of(*model) == behaviour_of(model_) &&
           std::ranges::all_of(model->settings, is_unchanged);
  } catch (const Error&) {
    return false;  // the family cannot do without these leaves
  }

  const Checkpoint& checkpoint_;
  const Overrides& overrides_;
  const Model& model_;
  OutputTree tree_;
};

}  // namespace

OutputTree tree_for_acting(const Checkpoint& checkpoint, const Overrides& overrides) {
  const std::optional<Model> model = describe(checkpoint, overrides);
  if (!model) {
    fail("{}: what acting needs is unknown, since {}; choose the leaves with --select or --drop",
         checkpoint.location().string(), explain_unknown(checkpoint));
  }
  model->entry("");  // one that cannot run does not name its weights
  return Pruner(checkpoint, overrides, *model).run();
}

}  // namespace motoric::models
