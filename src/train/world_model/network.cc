#include "train/world_model/network.h"

#include <algorithm>

#include "core/text.h"

namespace motoric::train::world_model {
namespace {

constexpr std::string_view generator = "dynamics/layers/0/attention_1/rngs/default/";

std::string scaler_path(std::string_view name, std::string_view statistic) {
  return fmt::format("scaler/scaler_params/{}/{}", name, statistic);
}

bool holds_floats(const Leaf& leaf) {
  return leaf.is_array() && number_kind(leaf.dtype) == NumberKind::floating;
}

}  // namespace

Network::Network(const Checkpoint& checkpoint, const Options& options)
    : source_(checkpoint.location()), leaves_(checkpoint.leaves()) {
  lay_out(options);
  optim::LiveTree tree;
  trained_.describe(tree);
  others_.describe(tree);
  tree.restore(checkpoint);
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (leaf.is_array() && !holds_floats(leaf))
      whole_numbers_[join_path(leaf.path)] = {
          leaf, OutputLeaf::of(leaf.path, checkpoint.read(leaf)).open};
  }
}

Network::Network(const optim::Blueprint& blueprint, const data::DataSet& data,
                 const Options& options, const std::filesystem::path& source, std::uint64_t seed,
                 kernels::Team& team)
    : source_(source), leaves_(blueprint.leaves()) {
  std::map<std::string, std::vector<float>> statistics;
  for (const char* name : scaler_names) {
    data::Statistics found = data.statistics(name);
    statistics[scaler_path(name, "mean")] = std::move(found.mean);
    statistics[scaler_path(name, "std")] = std::move(found.deviation);
  }
  for (const auto& [path, values] : statistics) {
    leaves_.push_back(
        values.empty()
            ? Leaf{optim::path_of(path)}
            : Leaf{optim::path_of(path), LeafKind::jax_array, DType::float32, {values.size()}});
  }
  for (const auto& [name, shape] : {std::pair{"count", Shape{}}, {"key", Shape{2}}}) {
    const std::string path = std::string(generator) + name;
    Array zeros(DType::uint32, shape);
    std::ranges::fill(zeros.bytes(), std::byte{});
    whole_numbers_[path] = OutputLeaf::of(optim::path_of(path), std::move(zeros));
    leaves_.push_back(whole_numbers_[path].leaf);
  }
  // Flax NNX saves a list as a dict, and JAX sorts each dict's keys.
  for (Leaf& leaf : leaves_) {
    for (Key& key : leaf.path) key.is_index = false;
  }
  std::ranges::sort(leaves_, [](const Leaf& a, const Leaf& b) {
    return std::ranges::lexicographical_compare(a.path, b.path, {}, &Key::name, &Key::name);
  });

  lay_out(options);
  for (const optim::Variables* variables : {&trained_, &others_})
    blueprint.initialise(*variables, seed, team);
  for (const auto& [path, values] : statistics)
    std::ranges::copy(values, others_.find(path).begin());
}

void Network::lay_out(const Options& options) {
  std::vector<Leaf> trained;
  std::vector<Leaf> others;
  for (const Leaf& leaf : leaves_) {
    if (holds_floats(leaf)) (options.trains(leaf.path) ? trained : others).push_back(leaf);
  }
  trained_ = optim::Variables(trained);
  others_ = optim::Variables(others);
}

OutputTree Network::output() const {
  optim::LiveTree floats;
  trained_.describe(floats);
  others_.describe(floats);
  std::map<std::string, OutputLeaf> arrays = whole_numbers_;
  for (OutputLeaf& leaf : floats.output())
    arrays.emplace(join_path(leaf.leaf.path), std::move(leaf));

  OutputTree tree;
  for (const Leaf& leaf : leaves_) {
    tree.push_back(leaf.is_array() ? arrays.at(join_path(leaf.path)) : OutputLeaf{leaf});
    tree.back().leaf.path = leaf.path;
  }
  return tree;
}

}  // namespace motoric::train::world_model
