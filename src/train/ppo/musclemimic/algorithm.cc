#include "train/ppo/musclemimic/algorithm.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "train/footprint.h"
#include "train/ppo/musclemimic/loss.h"
#include "train/ppo/musclemimic/networks.h"

namespace motoric::train::ppo::musclemimic {
namespace {

using optim::path_of;

/// The leaves of the normaliser, in their order.
enum Statistic : std::size_t { count_leaf, mean_leaf, variance_leaf };

optim::Variables make_statistics(std::size_t features) {
  const auto leaf = [](const std::string& name, Shape shape) {
    return Leaf{.path = path_of("run_stats/RunningMeanStd_0/" + name), .shape = std::move(shape)};
  };
  return optim::Variables({leaf("count", {}), leaf("mean", {features}), leaf("var", {features})});
}

optim::Variables make_weights(const Context& context, const Settings& settings,
                              const Spaces& spaces, const std::vector<Leaf>& leaves) {
  check_footprint(context, leaves, spaces.policy + spaces.actions,
                  {settings.steps_per_update(), "lower num_envs or num_steps"},
                  {settings.minibatch_size(), "raise num_minibatches"});
  return optim::Variables(leaves);
}

Path below_params(const Path& weight) { return {weight.begin() + 1, weight.end()}; }

/// The rows of a tower's first kernel.
std::size_t count_features(const std::string& ranges, std::size_t all) {
  if (lower_case(ranges) == "all") return all;
  std::size_t features = 0;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, ':');
    features += *parse_digits(trim(ends[1])) - *parse_digits(trim(ends[0]));
  }
  return features;
}

}  // namespace

Algorithm::Algorithm(const Context& context, const Spaces& spaces)
    : Ppo(context),
      settings_(context, spaces),
      rate_(settings_.optimizer.schedule.peak),
      discounted_returns_(context.cluster.share_of(settings_.num_envs).size) {
  plan_ = settings_.plan;
  const Minibatch minibatch = share_minibatch(count_items() / settings_.num_minibatches);
  context.start ? load_networks(spaces) : draw_networks(spaces);
  describe_model(settings_.model);
  prepare(describe_loss(*model_, settings_, minibatch), minibatch, settings_.optimizer);
  if (context.start) load_optimizer();

  budget_.emplace(context, settings_, optimizer().schedule_position());
  optimizer().schedule().updates = budget_->horizon();
  plan_.updates = budget_->updates();
  if (settings_.desired_kl) rate_ = budget_->saved_rate().value_or(rate_);
  if (context.resumed) resume_state().restore(*context.resumed);
}

void Algorithm::draw_networks(const Spaces& spaces) {
  const optim::Blueprint blueprint =
      design(context_.family, *settings_.architecture, spaces.policy, spaces.width, spaces.actions);
  weights_ = make_weights(context_, settings_, spaces, blueprint.leaves());
  blueprint.initialise(weights_, context_.seed, context_.team);
  statistics_ = make_statistics(spaces.width);
  statistics_[count_leaf][0] = 1e-6F;
  std::ranges::fill(statistics_[variance_leaf], 1.0F);
}

void Algorithm::load_networks(const Spaces& spaces) {
  const Checkpoint& start = *context_.start;
  const models::Model model =
      describe_start(context_, Settings::model_keys(settings_.is_recurrent));
  const std::size_t features = model.entry("act").inputs[0].shape.back().size;
  const std::size_t actions = model.entry("act").outputs[0].shape.back().size;
  model.entry("value");
  spaces.check(features, actions);
  if (features < spaces.width && !context_.resumed) {
    print_note(fmt::format(
        "{}: its critic reads the policy's observation alone, so critic_observation is not used",
        start.location().string()));
  }

  weights_ = make_weights(context_, settings_, spaces, arrays_under(start, "params"));
  if (settings_.architecture) {
    const auto inputs = [&](const char* key) {
      return count_features(settings_.model.at(key), features);
    };
    const optim::Blueprint described =
        design(context_.family, *settings_.architecture, inputs("actor_obs_ind"),
               inputs("critic_obs_ind"), actions);
    check_same_network(context_, Architecture::keys(), described.leaves(), weights_.leaves());
  }
  statistics_ = make_statistics(features);
  optim::LiveTree tree;
  weights_.describe(tree);
  statistics_.describe(tree);
  if (optim::find_leaf(start, "step") != nullptr) tree.add(path_of("step"), step_);
  tree.restore(start);

  if (settings_.reset_std_on_resume && !context_.resumed) {
    std::ranges::fill(weights_.find("params/log_std"),
                      static_cast<float>(std::log(*settings_.reset_std_on_resume)));
  }
}

void Algorithm::load_optimizer() {
  const Checkpoint& start = *context_.start;
  if (!optimizer().restore(start, below_params)) {
    const bool has_another = optim::Optimizer::recognise(start).has_value();
    print_note(
        fmt::format("{}: holds {}, so the optimiser starts afresh", start.location().string(),
                    has_another ? "the state of another optimizer_type" : "no optimiser state"));
  }
  if (settings_.reset_lr_schedule_on_resume && !context_.resumed) {
    optimizer().restart_schedule();
    step_ = 0;
  }
}

models::Entry Algorithm::describe_actor(std::size_t envs) const {
  return musclemimic::describe_actor(*model_, envs);
}

Metrics Algorithm::learn(Rollout& rollout, const Draws& draws) {
  if (settings_.normalize_env) normalise_rewards(rollout);
  estimate_advantages(rollout, settings_.gamma, settings_.gae_lambda);

  // Where the rate adapts, the original scales the gradient and leaves the optimiser's rate alone.
  const double peak = settings_.optimizer.schedule.peak;
  const double scale = settings_.desired_kl && peak > 0 ? rate_ / peak : 1;
  const std::size_t items = count_items();
  const std::size_t size = items / settings_.num_minibatches;
  for (std::size_t epoch = 0; epoch < settings_.update_epochs; ++epoch) {
    const Indices order = draws.permutation(items);
    for (std::size_t first = 0; first < items; first += size, ++step_) {
      fill_minibatch(rollout, std::span(order).subspan(first, size));
      loss().run();
      descend(scale);
    }
  }
  merge_observations(rollout);
  budget_->count_update();

  Metrics metrics = descent().take_metrics();
  if (const auto kl = std::ranges::find(metrics, "policy/kl", &Metric::name);
      settings_.desired_kl && kl != metrics.end()) {
    rate_ = adapt_rate(rate_, kl->value, *settings_.desired_kl, 1e-5, 1e-2);
  }
  return metrics;
}

// R ← γ·R·(1 − done) + reward,   reward ← reward / √(var R + 1e-8)
void Algorithm::normalise_rewards(Rollout& rollout) {
  std::vector<float> returns(rollout.envs());
  for (std::size_t t = 0; t < rollout.steps(); ++t) {
    const std::span<float> rewards = rollout.column("reward", t, t + 1);
    const std::span<const float> done = rollout.column("done", t, t + 1);
    for (std::size_t n = 0; n < returns.size(); ++n) {
      discounted_returns_[n] =
          settings_.gamma * discounted_returns_[n] * (1 - done[n]) + rewards[n];
      returns[n] = static_cast<float>(discounted_returns_[n]);
    }
    return_moments_.merge(returns, 1, context_.cluster);
    for (float& reward : rewards)
      reward = static_cast<float>(reward / std::sqrt(return_moments_.variance[0] + 1e-8));
  }
}

void Algorithm::fill_minibatch(const Rollout& rollout, std::span<const std::size_t> items) {
  const auto deal_steps = [&](std::size_t steps) {
    return Deal(context_.cluster, settings_.num_envs, items,
                [&](std::span<const std::size_t> some) {
                  Indices samples;
                  for (const std::size_t item : some) {
                    for (std::size_t t = 0; t < steps; ++t)
                      samples.push_back(t * settings_.num_envs + item);
                  }
                  return samples;
                });
  };
  const Deal deal = deal_steps(settings_.is_recurrent ? rollout.steps() : 1);
  for (const char* name : {"obs", "reset", "action", "advantage", "target"})
    rollout.gather(name, deal, loss().input(name));
  rollout.gather("log_prob", deal, loss().input("old_log_prob"));
  rollout.gather("value", deal, loss().input("old_value"));
  if (settings_.is_recurrent) rollout.gather("hidden", deal_steps(1), loss().input("hidden"));
}

void Algorithm::merge_observations(const Rollout& rollout) {
  Moments moments(statistics_[mean_leaf].size(), statistics_[count_leaf][0]);
  std::ranges::copy(statistics_[mean_leaf], moments.mean.begin());
  std::ranges::copy(statistics_[variance_leaf], moments.variance.begin());
  moments.merge(rollout.column("obs", 1, rollout.steps() + 1), moments.mean.size(),
                context_.cluster);
  std::ranges::copy(moments.mean, statistics_[mean_leaf].begin());
  std::ranges::copy(moments.variance, statistics_[variance_leaf].begin());
  statistics_[count_leaf][0] = static_cast<float>(moments.count);
}

optim::LiveTree Algorithm::train_state() {
  optim::LiveTree tree;
  optimizer().describe(tree, below_params);
  weights_.describe(tree);
  statistics_.describe(tree);
  tree.add(path_of("step"), step_, LeafKind::scalar);
  return tree;
}

optim::LiveTree Algorithm::resume_state() {
  optim::LiveTree tree;
  budget_->describe(tree);
  tree.add(path_of("rate"), rate_);
  return_moments_.describe(tree, path_of("rewards"));
  return tree;
}

void Algorithm::describe_environments(optim::LiveTree& tree) {
  tree.add(path_of("rewards/returns"), discounted_returns_);
}

Snapshot Algorithm::snapshot() {
  return {
      fmt::format("checkpoint_{}", budget_->update_number()),
      {.items = {{"train_state", train_state().output()}},
       .files = {{"config/metadata", format_config(context_.recipe, settings_, budget_->horizon())},
                 {"metadata/metadata", budget_->format_metadata(step_, rate_), false}}},
      resume_state().output()};
}

}  // namespace motoric::train::ppo::musclemimic
