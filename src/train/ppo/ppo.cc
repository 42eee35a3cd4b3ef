#include "train/ppo/ppo.h"

#include <algorithm>

#include "core/text.h"

namespace motoric::train::ppo {
namespace {

std::map<std::string, Shape> shapes_of(const std::vector<Leaf>& leaves) {
  std::map<std::string, Shape> shapes;
  for (const Leaf& leaf : leaves) shapes[join_path(leaf.path)] = leaf.shape;
  return shapes;
}

}  // namespace

Actor Ppo::make_actor(std::size_t envs) const {
  const optim::Share share = context_.cluster.share_of(envs);
  return {optim::Routine(describe_actor(share.size), {&weights_, &statistics_}, context_.team),
          share};
}

void Ppo::describe_model(const Overrides& settings) {
  std::vector<Leaf> leaves = weights_.leaves();
  leaves.insert(leaves.end(), statistics_.leaves().begin(), statistics_.leaves().end());
  // No configuration can lie below a file, so `settings` are all that the family reads.
  const std::filesystem::path nowhere = "/dev/null/step/tree";
  model_ = models::describe(Checkpoint::without_values(nowhere, std::move(leaves)), settings);
}

Minibatch Ppo::share_minibatch(std::size_t items) const {
  if (const std::size_t most = std::min(items, plan_.envs); context_.cluster.size() > most) {
    fail(
        "{}: {} processes cannot share {} environments and minibatches of {}; start at most {}, "
        "with more threads each",
        context_.recipe.file().string(), context_.cluster.size(), plan_.envs, items, most);
  }
  return {context_.cluster, items};
}

void Ppo::prepare(models::Entry loss, const Minibatch& minibatch,
                  const optim::OptimizerSettings& settings) {
  for (Value& result : loss.function.results) result = minibatch.overall(result);
  // Processors with other vectors draw the first weights with other roundings.
  context_.cluster.broadcast(std::as_writable_bytes(weights_.all()), 0);
  descent_.emplace(loss, weights_, settings, context_.team, context_.recipe.file(), statistics_,
                   context_.cluster);
}

models::Model describe_start(const Context& context, const Recipe::Names& settings) {
  models::Model model = models::describe(*context.start, context.recipe.given(settings)).value();
  for (const std::string& doubt : model.doubts) print_note(doubt);
  return model;
}

std::vector<Leaf> arrays_under(const Checkpoint& checkpoint, std::string_view path) {
  std::vector<Leaf> leaves;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (leaf.is_array() && join_path(leaf.path).starts_with(std::string(path) + "/"))
      leaves.push_back(leaf);
  }
  return leaves;
}

void check_same_network(const Context& context, const Recipe::Names& keys,
                        const std::vector<Leaf>& described, const std::vector<Leaf>& found) {
  Recipe::Names given = keys;
  std::erase_if(given, [&](const std::string& key) { return !context.recipe.is_given(key); });
  const auto ours = shapes_of(described);
  const auto theirs = shapes_of(found);
  if (given.empty() || ours == theirs) return;

  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  const std::string& path =
      their == theirs.end() || (our != ours.end() && our->first < their->first) ? our->first
                                                                                : their->first;
  const auto shape_in = [&](const auto& shapes) {
    return shapes.contains(path) ? format_shape(shapes.at(path)) : "absent";
  };
  fail(
      "{}: describes another network than that of {}: {} is {} here, and {} there; take {} out of "
      "the recipe, so that the checkpoint decides",
      context.recipe.file().string(), context.start->location().string(), path, shape_in(ours),
      shape_in(theirs), join(given));
}

double adapt_rate(double rate, double kl, double desired_kl, double least, double most) {
  if (kl > 2 * desired_kl) return std::max(least, rate / 1.5);
  return kl > 0 && kl < desired_kl / 2 ? std::min(most, rate * 1.5) : rate;
}

}  // namespace motoric::train::ppo
