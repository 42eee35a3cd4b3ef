#include "nn/weights.h"

#include <algorithm>

#include "core/text.h"
#include "graph/ops.h"
#include "graph/primitives/source.h"
#include "nn/training.h"

namespace motoric::nn {

struct Weights::Branch {
  std::map<std::string, Branch, std::less<>> children;
  const Leaf* leaf = nullptr;
  /// What has been read, by the number of stacked axes and the part.
  std::map<std::pair<std::size_t, std::size_t>, graph::Value> values;
  std::shared_ptr<PartReader> parts;
  bool is_skipped = false;
  bool has_floats = false;

  bool mentions(std::string_view text) const {
    return std::ranges::any_of(children, [&](const auto& child) {
      return child.first.find(text) != std::string::npos || child.second.mentions(text);
    });
  }

  void list_unexplained(std::vector<std::string>& paths) const {
    if (is_skipped) return;
    if (leaf != nullptr && values.empty()) paths.push_back(join_path(leaf->path));
    for (const auto& [key, child] : children) child.list_unexplained(paths);
  }
};

namespace {

bool ends_in_value(const Leaf& leaf) {
  return leaf.is_empty() || (leaf.path.size() > 1 && leaf.path.back().name == "value");
}

}  // namespace

Weights::Weights(Checkpoint checkpoint, Training* training)
    : checkpoint_(std::move(checkpoint)), root_(std::make_unique<Branch>()), training_(training) {
  const std::size_t left_out = std::ranges::all_of(checkpoint_.leaves(), ends_in_value) ? 1 : 0;
  const std::unordered_set<const Leaf*> scales = list_scales(checkpoint_);
  for (const Leaf& leaf : checkpoint_.leaves()) {
    if (leaf.is_empty() || scales.contains(&leaf)) continue;
    Branch* branch = root_.get();
    for (const Key& key : std::span(leaf.path).first(leaf.path.size() - left_out))
      branch = &branch->children[key.name];
    branch->leaf = &leaf;
    branch->has_floats =
        number_kind(leaf.dtype) == NumberKind::floating || find_scale(checkpoint_, leaf) != nullptr;
  }
}

Weights::~Weights() = default;

Scope Weights::root() { return {this, root_.get(), ""}; }

void Weights::refuse_unexplained(std::string_view family) const {
  std::vector<std::string> paths;
  root_->list_unexplained(paths);
  if (paths.empty()) return;
  constexpr std::size_t most_named = 6;
  const std::size_t total = paths.size();
  paths.resize(std::min(total, most_named));
  fail(
      "{}: the {} network has no place for {}{}, and leaving a weight out would give wrong "
      "actions; "
      "save the checkpoint from the unchanged network, or without what inference does not need",
      checkpoint_.location().string(), family, join(paths),
      total > most_named ? fmt::format(" and {} more", total - most_named) : "");
}

Scope Scope::operator/(std::string_view key) const {
  Weights::Branch* child = nullptr;
  if (exists()) {
    const auto found = branch_->children.find(key);
    if (found != branch_->children.end()) child = &found->second;
  }
  Scope below = *this;
  below.branch_ = child;
  below.path_ = path_.empty() ? std::string(key) : fmt::format("{}/{}", path_, key);
  return below;
}

Scope Scope::part(std::size_t index, std::size_t count) const {
  Scope one = *this;
  one.stack_.push_back(count);
  one.part_ = part_ * count + index;
  return one;
}

bool Scope::is_array(std::size_t rank) const {
  const Leaf* const leaf = exists() ? branch_->leaf : nullptr;
  return leaf != nullptr && leaf->byte_size() > 0 && leaf->shape.size() == stack_.size() + rank &&
         branch_->has_floats;
}

std::vector<std::string> Scope::keys() const {
  std::vector<std::string> names;
  if (!exists()) return names;
  for (const auto& [key, child] : branch_->children) names.push_back(key);
  std::ranges::sort(names, natural_less);
  return names;
}

std::size_t Scope::count(std::string_view prefix) const {
  std::size_t count = 0;
  for (const std::string& key : keys()) {
    if (!key.starts_with(prefix)) continue;
    const std::string_view digits = split(std::string_view(key).substr(prefix.size()), '_')[0];
    if (const auto number = parse_digits(digits)) count = std::max<std::size_t>(count, *number + 1);
  }
  return count;
}

bool Scope::mentions(std::string_view text) const { return exists() && branch_->mentions(text); }

const Leaf& Scope::array() const {
  if (!exists()) {
    refuse(
        "is missing; the checkpoint is incomplete, or comes from a changed network, so save it "
        "again with all its weights");
  }
  if (branch_->leaf == nullptr)
    refuse(fmt::format("should be an array, but holds {}", join(keys())));
  const Leaf& leaf = *branch_->leaf;
  if (leaf.kind == LeafKind::unreadable) refuse("cannot be read: " + leaf.text);
  if (!leaf.is_array() || !branch_->has_floats) {
    refuse(fmt::format("should be floats, but is {}; save the weights as they were trained",
                       leaf.is_array() ? dtype_name(leaf.dtype) : "text"));
  }
  if (leaf.byte_size() == 0) refuse("has no elements");
  return leaf;
}

Shape Scope::shape(std::size_t rank) const {
  const Shape& found = array().shape;
  rank += stack_.size();
  if (found.size() != rank) {
    refuse(fmt::format("has shape {}, but should have {} {}{}", format_shape(found), rank,
                       rank == 1 ? "axis" : "axes",
                       found.size() == rank + 1 ? "; if the first one counts seeds (n_seeds) or "
                                                  "devices, save one of them alone"
                                                : "; check that this is the right checkpoint"));
  }
  return {found.begin() + static_cast<std::ptrdiff_t>(stack_.size()), found.end()};
}

graph::Value Scope::read(const Shape& expected, Domain domain) const {
  Shape whole = stack_;
  whole.insert(whole.end(), expected.begin(), expected.end());
  shape(expected.size());
  const Leaf& leaf = array();
  if (leaf.shape != whole) {
    refuse(
        fmt::format("has shape {}, but the layers around it need {}; a layer is missing, or the "
                    "checkpoint comes from a changed network",
                    format_shape(leaf.shape), format_shape(whole)));
  }
  graph::Value& value = branch_->values[{stack_.size(), part_}];
  if (value) return value;
  if (const Training* const learning = training(); !stack_.empty() && learning != nullptr &&
                                                   learning->changes &&
                                                   learning->changes(join_path(leaf.path))) {
    const graph::Value parts = reshape(Scope(weights_, branch_, path_).read(whole, domain),
                                       {element_count(stack_), element_count(expected)});
    return value = reshape(slice(parts, 0, part_, part_ + 1), graph::to_dims(expected));
  }

  graph::Constant weight(join_path(leaf.path), expected,
                         [checkpoint = weights_->checkpoint_, &leaf, domain] {
                           return load_weight(checkpoint, leaf, domain);
                         });
  weight.is_narrow = leaf.dtype == DType::bfloat16;
  if (!stack_.empty()) {
    if (!branch_->parts) branch_->parts = std::make_shared<PartReader>(weights_->checkpoint_, leaf);
    weight.load = std::bind_front(&PartReader::load, branch_->parts,
                                  part_ * element_count(expected), expected, domain);
    weight.vouch = std::bind_front(&PartReader::finish, branch_->parts);
  }
  return value = graph::apply(std::move(weight), {});
}

void Scope::skip() const {
  if (exists()) branch_->is_skipped = true;
}

void Scope::refuse(std::string_view problem) const {
  fail("{}: {} {}", weights_->checkpoint_.location().string(), path_, problem);
}

std::string numbered(std::string_view prefix, std::size_t number, std::string_view suffix) {
  return fmt::format("{}{}{}", prefix, number, suffix);
}

}  // namespace motoric::nn
