#include "train/ppo/brax/algorithm.h"

#include <algorithm>

#include "train/footprint.h"
#include "train/ppo/brax/loss.h"
#include "train/run_folder.h"

namespace motoric::train::ppo::brax {
namespace {

using optim::path_of;

constexpr std::string_view pytree_handler =
    "orbax.checkpoint._src.handlers.pytree_checkpoint_handler.PyTreeCheckpointHandler";

/// As in Brax's optimiser state.
Path name_network(Path weight) {
  weight[0] = {weight[0].name == "1" ? "policy" : "value"};
  return weight;
}

/// Where a checkpoint has a weight of ours. Up to Brax 0.12.1 the two networks are one element.
std::string stored_path(const Checkpoint& checkpoint, const std::string& path) {
  return arrays_under(checkpoint, "1/policy").empty()
             ? path
             : "1/" + join_path(name_network(path_of(path)));
}

/// The leaves of the network "1" or "2", under our paths.
std::vector<Leaf> stored_network(const Checkpoint& checkpoint, const std::string& network) {
  const std::string root = stored_path(checkpoint, network);
  std::vector<Leaf> leaves = arrays_under(checkpoint, root);
  for (Leaf& leaf : leaves) leaf.path = path_of(network + join_path(leaf.path).substr(root.size()));
  return leaves;
}

Observation observation_of(const models::Entry& network, bool is_dict) {
  return {is_dict ? network.inputs[0].name : "", network.inputs[0].shape.back().size};
}

}  // namespace

Algorithm::Algorithm(const Context& context, const Spaces& spaces)
    : Ppo(context), settings_(context), actions_(spaces.actions) {
  plan_ = settings_.plan;
  const Minibatch minibatch = share_minibatch(settings_.batch_size);
  if (context.start) {
    fit_start(spaces);
  } else {
    policy_ = {spaces.width > spaces.policy ? settings_.model.at("policy_obs_key") : "",
               spaces.policy};
    critic_ = new_critics_observation(spaces);
  }
  make_networks();
  if (!policy_.key.empty()) settings_.model["value_obs_key"] = critic_.key;
  describe_model(settings_.model);
  if (model_->entry("value").inner.contains("quantiles") && !settings_.clipping_epsilon_value) {
    context.recipe.refuse(
        "clipping_epsilon_value",
        "a distributional critic needs this, as its Huber loss's threshold; add it");
  }
  prepare(describe_loss(*model_, settings_, minibatch, std::max(policy_.size, critic_.size)),
          minibatch, settings_.optimizer);
  if (context.start) load_optimizer();
  if (context.resumed) resume_state().restore(*context.resumed);
  normaliser_->publish(statistics_);
}

/// A critic can be given the task's own terms only if the policy's observation is one of a dict.
Observation Algorithm::new_critics_observation(const Spaces& spaces) const {
  if (policy_.key.empty() || spaces.width == policy_.size) return policy_;
  const std::string& named = settings_.model.at("value_obs_key");
  const std::string usual = policy_.key == "privileged_state" ? "critic_state" : "privileged_state";
  return {named != policy_.key ? named : usual, spaces.width};
}

void Algorithm::fit_start(const Spaces& spaces) {
  const Checkpoint& start = *context_.start;
  const models::Model model = describe_start(context_, Settings::model_keys());
  const bool is_dict = !arrays_under(start, "0/mean").empty();
  policy_ = observation_of(model.entry("act"), is_dict);
  spaces.check(policy_.size, model.entry("act").outputs[0].shape.back().size);

  std::string loss;
  if (const models::Entry& value = model.entries.back(); !value.refusal.empty()) {
    loss = stored_network(start, "2").empty() ? "it holds no critic"
                                              : "its critic's observation is not known";
  } else if (critic_ = observation_of(value, is_dict);
             critic_.key != policy_.key &&
             (critic_.size != spaces.width || spaces.width == spaces.policy)) {
    loss = fmt::format("its critic reads the {} values of '{}', which this task does not have",
                       critic_.size, critic_.key);
  } else if (!settings_.restore_value_fn && !context_.resumed) {
    loss = "restore_value_fn is false";
  }
  has_new_critic_ = !loss.empty();
  if (has_new_critic_) critic_ = new_critics_observation(spaces);
  if (context_.resumed) return;

  const auto note = [&](const std::string& text) {
    print_note(fmt::format("{}: {}", start.location().string(), text));
  };
  if (has_new_critic_) note(loss + ", so the critic starts afresh");
  if (critic_.size < spaces.width)
    note("the critic reads the policy's observation alone, so critic_observation is not used");
  if (!has_new_critic_ && critic_.key != policy_.key && !open_resume_item(step_folder(start))) {
    note(fmt::format(
        "its critic's '{}' is taken to be the observation followed by critic_observation, as the "
        "sizes agree; if it is not, set restore_value_fn to false",
        critic_.key));
  }
}

void Algorithm::make_networks() {
  const std::optional<Checkpoint>& start = context_.start;
  const optim::Blueprint policy = design_policy(settings_.architecture, policy_.size, actions_);
  const optim::Blueprint critic = design_critic(settings_.architecture, critic_.size);
  std::vector<Leaf> leaves = start ? stored_network(*start, "1") : policy.leaves();
  const std::vector<Leaf> critics = has_new_critic_ ? critic.leaves() : stored_network(*start, "2");
  check_same_network(context_,
                     {"policy_hidden_layer_sizes", "distribution_type", "state_dependent_std"},
                     policy.leaves(), leaves);
  check_same_network(context_,
                     {"value_hidden_layer_sizes", "use_distributional_critic", "num_quantiles"},
                     critic.leaves(), critics);
  leaves.insert(leaves.end(), critics.begin(), critics.end());
  const std::uint64_t minibatch = settings_.batch_size * settings_.unroll_length;
  check_footprint(
      context_, leaves, std::max(policy_.size, critic_.size) + 3 * actions_,
      {minibatch * settings_.num_minibatches, "lower batch_size, num_minibatches or unroll_length"},
      {minibatch, "lower batch_size or unroll_length"});
  weights_ = optim::Variables(leaves);

  normaliser_.emplace(settings_, std::vector{policy_, critic_});
  statistics_ = normaliser_->make_variables();
  if (has_new_critic_) critic.initialise(weights_, ~context_.seed, context_.team);
  if (!start) return policy.initialise(weights_, context_.seed, context_.team);

  optim::LiveTree tree;
  weights_.describe(tree);
  tree.restore(*start, [&](const std::string& path) {
    return has_new_critic_ && path.starts_with("2/") ? "" : stored_path(*start, path);
  });
  const bool keeps_epsilon = !context_.recipe.is_given("normalize_observations_std_eps");
  normaliser_->load(*start, policy_, keeps_epsilon);
  if (!has_new_critic_) normaliser_->load(*start, critic_, keeps_epsilon);
}

/// Brax saves none, but a run of ours has it in its `resume` item.
void Algorithm::load_optimizer() {
  const std::optional<Checkpoint> resume = open_resume_item(step_folder(*context_.start));
  if (resume && !has_new_critic_ && optimizer().restore(*resume, name_network)) return;
  print_note(fmt::format("{}: holds no optimiser state{}, so the optimiser starts afresh",
                         context_.start->location().string(), resume ? " for these networks" : ""));
}

models::Entry Algorithm::describe_actor(std::size_t envs) const {
  return brax::describe_actor(*model_, settings_, envs, std::max(policy_.size, critic_.size));
}

Metrics Algorithm::learn(Rollout& rollout, const Draws& draws) {
  // The divergence that a rate adapts to must be measured under the statistics of the rollout.
  if (!settings_.desired_kl) merge_observations(rollout);
  for (std::size_t epoch = 0; epoch < settings_.num_updates_per_batch; ++epoch) {
    const Indices order = draws.permutation(settings_.batch_size * settings_.num_minibatches);
    for (std::size_t first = 0; first < order.size(); first += settings_.batch_size) {
      fill_minibatch(rollout, std::span(order).subspan(first, settings_.batch_size), draws);
      loss().run();
      if (settings_.desired_kl) {
        double& rate = optimizer().schedule().peak;
        rate = adapt_rate(rate, loss().output("policy/kl")[0], *settings_.desired_kl,
                          settings_.least_rate, settings_.most_rate);
      }
      descend();
    }
  }
  if (settings_.desired_kl) merge_observations(rollout);
  env_steps_ += plan_.steps * plan_.envs;
  return descent().take_metrics();
}

void Algorithm::merge_observations(const Rollout& rollout) {
  normaliser_->merge(rollout.column("obs"), std::max(policy_.size, critic_.size), context_.cluster);
  normaliser_->publish(statistics_);
}

/// Sequence j·envs + n is the j-th stretch of environment n's steps.
void Algorithm::fill_minibatch(const Rollout& rollout, std::span<const std::size_t> sequences,
                               const Draws& draws) {
  const std::size_t envs = plan_.envs;
  const std::size_t length = settings_.unroll_length;
  const auto deal_steps = [&](std::size_t steps) {
    return Deal(context_.cluster, envs, sequences, [&](std::span<const std::size_t> some) {
      Indices samples;
      for (std::size_t t = 0; t < steps; ++t) {
        for (const std::size_t sequence : some)
          samples.push_back((sequence / envs * length + t) * envs + sequence % envs);
      }
      return samples;
    });
  };
  rollout.gather("obs", deal_steps(length + 1), loss().input("obs"));
  const Deal deal = deal_steps(length);
  for (const char* name : {"action", "reward", "done", "fallen"})
    rollout.gather(name, deal, loss().input(name));
  for (const std::string name : {"log_prob", "value", "mean", "deviation"})
    rollout.gather(name, deal, loss().input("old_" + name));

  const auto [first, size, total] = context_.cluster.share_of(sequences.size());
  for (std::size_t t = 0; t < length; ++t) {
    draws.fill_normal(loss().input("noise").subspan(t * size * actions_, size * actions_),
                      first * actions_, total * actions_);
  }
}

optim::LiveTree Algorithm::resume_state() {
  optim::LiveTree tree;
  tree.add(path_of("env_steps"), env_steps_);
  tree.add(path_of("rate"), optimizer().schedule().peak);
  normaliser_->describe_exactly(tree);
  return tree;
}

Snapshot Algorithm::snapshot() {
  optim::LiveTree tree;
  statistics_.describe(tree);
  normaliser_->describe_rest(tree);
  weights_.describe(tree);
  optim::LiveTree resume = resume_state();
  optimizer().describe(resume, name_network);
  return {fmt::format("{:012}", env_steps_),
          {.items = {{"", tree.output()}},
           .files = {{"ppo_network_config.json",
                      format_config(context_.recipe, weights_, policy_, critic_, actions_)}},
           .metadata = {.handlers = {{"", std::string(pytree_handler)}}}},
          resume.output()};
}

}  // namespace motoric::train::ppo::brax
