#include "train/distill/teacher.h"

#include <algorithm>
#include <cmath>

#include "train/footprint.h"

namespace motoric::train::distill {

using namespace graph;
using models::Entry;
using optim::path_of;

Teacher::Settings::Settings(const Context& context) {
  Recipe& recipe = context.recipe;
  plan.updates = context.updates.value_or(recipe.count("num_epochs", 600, 1, 1'000'000'000));
  plan.envs = recipe.count("num_envs", 64, 1, ppo::max_envs);
  plan.steps = recipe.count("num_steps", 16, 1, ppo::max_rollout_steps);
  plan.staggers = recipe.flag("stagger_episodes", true);
  plan.evaluations = recipe.count("num_evals", 5, 0, 1'000'000);
  plan.evaluation_envs = recipe.count("num_eval_envs", 64, 1, ppo::max_envs);
  plan.evaluates_the_mean = true;
  recipe.allow_change({"num_epochs", "num_evals", "num_eval_envs"});

  update_epochs = recipe.count("update_epochs", 1, 1, ppo::max_epochs);
  num_minibatches = recipe.count("num_minibatches", 1, 1, plan.envs * plan.steps);
  if (plan.envs * plan.steps % num_minibatches != 0) {
    recipe.refuse(
        "num_minibatches",
        fmt::format("an update has num_envs × num_steps = {} steps; give a divisor of that",
                    plan.envs * plan.steps));
  }
  gamma = recipe.number("gamma", 0.99, 0, 1);
  gae_lambda = recipe.number("gae_lambda", 0.95, 0, 1);
  clip_ratio = recipe.number("clip_ratio", 0.2, 0, huge);
  value_weight = recipe.number("value_weight", 0.5, 0, huge);
  entropy_weight = recipe.number("entropy_weight", 0.01, 0, huge);
  normalize_advantages = recipe.flag("normalize_advantages", false);
  init_std = recipe.number("init_std", 1, 1e-6, 1e6);
  final_std = recipe.optional_number("final_std", 1e-6, 1e6);

  using Kind = optim::Schedule::Kind;
  optimizer.schedule = {.kind = recipe.flag("anneal_lr", false) ? Kind::linear : Kind::constant,
                        .peak = recipe.number("teacher_learning_rate", 3e-4, 0, huge),
                        .updates = plan.updates,
                        .steps_per_update = update_epochs * num_minibatches};
  optimizer.max_gradient_norm = recipe.optional_number("max_grad_norm", tiny, huge);
}

Teacher::Teacher(const Context& context, const ppo::Spaces& spaces)
    : Ppo(context),
      settings_(context),
      spaces_{spaces.policy, spaces.width - spaces.policy, spaces.actions} {
  plan_ = settings_.plan;
  make_network();
  // One empty row of the original's buffer, which tells where `proprio` ends.
  statistics_ = optim::Variables(
      {{.path = path_of("buffer/proprio_obs"), .shape = {1, spaces_.proprio}},
       {.path = path_of("buffer/privileged_obs"), .shape = {1, spaces_.privileged}}});
  describe_model({});
  const ppo::Minibatch minibatch = share_minibatch(settings_.minibatch_size());
  prepare(describe_loss(minibatch), minibatch, settings_.optimizer);
  if (context.start) load_optimizer(context, weights_, optimizer());
  if (context.resumed) progress().restore(*context.resumed);
  follow_schedule();
}

void Teacher::make_network() {
  Recipe& recipe = context_.recipe;
  const optim::Blueprint blueprint = design_teacher(recipe, spaces_);
  recipe.finish();
  if (spaces_.privileged == 0) {
    recipe.refuse("task",
                  "a teacher needs privileged values, and this task has none; add "
                  "critic_observation to the robot file");
  }
  const std::optional<Checkpoint>& start = context_.start;
  if (start) check_teacher_fits(context_, spaces_);
  const std::vector<Leaf> leaves =
      start ? ppo::arrays_under(*start, "teacher") : blueprint.leaves();
  ppo::check_same_network(context_, teacher_keys(), blueprint.leaves(), leaves);
  check_footprint(context_, leaves, spaces_.proprio + spaces_.privileged + spaces_.actions,
                  {plan_.envs * plan_.steps, "lower num_envs or num_steps"},
                  {settings_.minibatch_size(), "raise num_minibatches"});

  weights_ = start ? load_network(*start, "teacher") : optim::Variables(leaves);
  if (!start) blueprint.initialise(weights_, context_.seed, context_.team);
  if (!start || (recipe.is_given("init_std") && !context_.resumed))
    set_deviation(settings_.init_std);
  if (start && !ppo::arrays_under(*start, "student").empty()) {
    print_note(fmt::format("{}: its student and its buffer are of the old teacher, and stay behind",
                           start->location().string()));
  }
}

void Teacher::set_deviation(double deviation) {
  std::ranges::fill(weights_.find("teacher/params/log_std"),
                    static_cast<float>(std::log(deviation)));
}

void Teacher::follow_schedule() {
  if (!settings_.final_std) return;
  const double done = static_cast<double>(epoch_) / static_cast<double>(plan_.updates);
  set_deviation(settings_.init_std * std::pow(*settings_.final_std / settings_.init_std, done));
}

Teacher::Policy Teacher::apply(const Value& obs) const {
  const Values found = model_->entry("teacher").call(
      {"mean", "log_std", "value"},
      {{"proprio", slice(obs, -1, 0, spaces_.proprio)},
       {"privileged", slice(obs, -1, spaces_.proprio, obs.dim(-1).fixed())}});
  const Value log_std = settings_.final_std ? stop_gradient(found[1]) : found[1];
  return {{found[0], exp(log_std), log_std}, found[2]};
}

Entry Teacher::describe_actor(std::size_t envs) const {
  Entry entry;
  const auto [policy, value] =
      apply(entry.input("obs", {envs, spaces_.proprio + spaces_.privileged}));
  const Value action = policy.mean + policy.deviation * entry.input("noise", policy.mean.shape());
  entry.output("action", action);
  entry.output("control", action);
  entry.output("log_prob", policy.log_density(action));
  entry.output("value", value);
  return entry;
}

// L = clipped surrogate + value_weight · mean (value − target)² − entropy_weight · entropy
Entry Teacher::describe_loss(const ppo::Minibatch& minibatch) const {
  const std::size_t size = minibatch.own_items();
  Entry entry;
  const auto [policy, value] =
      apply(entry.input("obs", {size, spaces_.proprio + spaces_.privileged}));
  const Value log_prob = policy.log_density(entry.input("action", policy.mean.shape()));
  const Value log_ratio = log_prob - entry.input("log_prob", {size});
  const Value ratio = exp(log_ratio);
  const Value advantage = entry.input("advantage", {size});
  const Value policy_loss = ppo::clipped_surrogate(
      ratio, settings_.normalize_advantages ? minibatch.standardise(advantage) : advantage,
      settings_.clip_ratio);
  const Value value_loss = mean(square(value - entry.input("target", {size})));
  const Value entropy = mean(policy.entropy());

  entry.output("loss/total", policy_loss + settings_.value_weight * value_loss -
                                 settings_.entropy_weight * entropy);
  entry.output("loss/policy", policy_loss);
  entry.output("loss/value", value_loss);
  entry.output("policy/entropy", entropy);
  entry.output("policy/deviation", mean(policy.deviation));
  entry.output("policy/kl", 0 - mean(log_ratio));
  entry.output("policy/clipped_fraction", ppo::clipped_fraction(ratio, settings_.clip_ratio));
  return entry;
}

Metrics Teacher::learn(ppo::Rollout& rollout, const ppo::Draws& draws) {
  ppo::estimate_advantages(rollout, settings_.gamma, settings_.gae_lambda);
  const std::size_t size = settings_.minibatch_size();
  for (std::size_t pass = 0; pass < settings_.update_epochs; ++pass) {
    const ppo::Indices order = draws.permutation(plan_.envs * plan_.steps);
    for (std::size_t first = 0; first < order.size(); first += size) {
      const ppo::Deal deal(
          context_.cluster, plan_.envs, std::span(order).subspan(first, size),
          [](auto samples) { return ppo::Indices(samples.begin(), samples.end()); });
      for (const Port& input : loss().inputs())
        rollout.gather(input.name, deal, loss().input(input.name));
      loss().run();
      descend();
    }
  }
  ++epoch_;
  follow_schedule();
  return descent().take_metrics();
}

optim::LiveTree Teacher::progress() {
  optim::LiveTree tree;
  tree.add(path_of("epoch"), epoch_);
  return tree;
}

Snapshot Teacher::snapshot() {
  optim::LiveTree tree;
  statistics_.describe(tree);
  weights_.describe(tree);
  optim::LiveTree resume = progress();
  describe_optimizer(resume, optimizer());
  return {std::to_string(epoch_), {.items = {{"default", tree.output()}}}, resume.output()};
}

}  // namespace motoric::train::distill
