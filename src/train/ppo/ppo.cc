#include "train/ppo/ppo.h"

#include <algorithm>

#include "core/text.h"

namespace motoric::train::ppo {
namespace {

constexpr std::size_t max_skipped_in_a_row = 100;

[[noreturn]] void fail_as_diverged(const Context& context, std::size_t skipped) {
  fail(
      "{}: training has diverged: {} gradients in a row were not finite; lower the learning "
      "rate, and check the scales of the rewards and observations",
      context.recipe.file().string(), skipped);
}

std::map<std::string, Shape> shapes_of(const std::vector<Leaf>& leaves) {
  std::map<std::string, Shape> shapes;
  for (const Leaf& leaf : leaves) shapes[join_path(leaf.path)] = leaf.shape;
  return shapes;
}

}  // namespace

std::vector<std::string> Ppo::columns() const {
  std::vector<std::string> names;
  for (const Port& output : loss_->outputs()) names.push_back(output.name);
  names.insert(names.end(),
               {"optimizer/gradient_norm", "optimizer/rate", "optimizer/skipped_steps"});
  return names;
}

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
  gradient_ = optim::Variables(weights_.leaves());
  loss_.emplace(loss, std::vector<const optim::Variables*>{&weights_, &statistics_}, context_.team,
                &gradient_);
  optimizer_.emplace(settings, weights_, context_.team, context_.cluster);
}

optim::Optimizer::Step Ppo::descend(double gradient_scale) {
  context_.cluster.sum(gradient_.all());
  const optim::Optimizer::Step step = optimizer_->step(gradient_, gradient_scale);
  if (!step.was_taken) {
    ++steps_skipped_;
    if (optimizer_->skipped_steps() < max_skipped_in_a_row) return step;
    fail_as_diverged(context_, optimizer_->skipped_steps());
  }
  ++steps_taken_;
  for (const Port& output : loss_->outputs()) totals_[output.name] += loss_->output(output.name)[0];
  totals_["optimizer/gradient_norm"] += step.gradient_norm;
  totals_["optimizer/rate"] += step.rate;
  return step;
}

Metrics Ppo::take_metrics() {
  // An update's first gradient is of the very policy that acted, so no later one would fare better.
  if (steps_taken_ == 0) fail_as_diverged(context_, optimizer_->skipped_steps());
  Metrics metrics{{"optimizer/skipped_steps", static_cast<double>(steps_skipped_)}};
  for (const auto& [name, total] : totals_)
    metrics.push_back({name, total / static_cast<double>(steps_taken_)});
  totals_.clear();
  steps_taken_ = steps_skipped_ = 0;
  return metrics;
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
