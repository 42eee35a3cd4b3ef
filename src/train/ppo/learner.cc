#include "train/ppo/learner.h"

#include <algorithm>

#include "train/episodes.h"
#include "train/task_source.h"

namespace motoric::train::ppo {
namespace {

class PpoLearner final : public Learner {
 public:
  PpoLearner(const Context& context, MakePpo make)
      : context_(context), source_(open_task(context)), task_(source_.make()) {
    ppo_ = make(context, {task_->policy_size(), task_->width(), task_->action_size(),
                          std::bind_front(&sim::Task::check_agent, task_.get())});

    const Ppo::Plan& plan = ppo_->plan();
    actor_.emplace(ppo_->make_actor(plan.envs));
    rollout_.emplace(*actor_, plan.steps);
    const optim::Share share = context.cluster.share_of(plan.envs);
    environments_.emplace(source_.make, share.size, Random(context.seed).bits(), plan.staggers,
                          context.team, share.first);
    returns_.resize(share.size);
    lengths_.resize(share.size);
    if (context.resumed) restore(*context.resumed);
  }

  Plan plan() const override {
    const Ppo::Plan& own = ppo_->plan();
    std::vector<std::string> columns = Episodes::columns("eval");
    for (const auto& more :
         {Episodes::columns("train"), {"train/reward", "train/divergences"}, ppo_->columns()}) {
      columns.insert(columns.end(), more.begin(), more.end());
    }
    return {own.updates,
            own.envs * own.steps,
            own.evaluations,
            columns,
            {"eval/return", "train/return"},
            "return"};
  }

  Metrics update(Random& random) override {
    Episodes ended;
    double reward = 0;
    double divergences = 0;
    const auto step = [&](std::span<const float> actions) {
      const std::span<const sim::Outcome> outcomes = environments_->step(actions);
      for (std::size_t n = 0; n < outcomes.size(); ++n) {
        const sim::Outcome& outcome = outcomes[n];
        reward += outcome.reward;
        divergences += outcome.diverged ? 1 : 0;
        returns_[n] += outcome.reward;
        ++lengths_[n];
        if (!outcome.done) continue;
        // The first episodes are cut short, to stagger the restarts.
        if (outcome.fallen || outcome.finished || lengths_[n] == task_->episode_steps())
          ended.add(outcome, returns_[n], static_cast<double>(lengths_[n]));
        returns_[n] = 0;
        lengths_[n] = 0;
      }
      return outcomes;
    };
    const Draws draws = Draws::from(random);
    rollout_->collect(*actor_, environments_->observations(), step, draws);

    Metrics metrics = ppo_->learn(*rollout_, draws);
    std::ranges::copy(ended.means("train", context_.cluster), std::back_inserter(metrics));
    metrics.push_back(
        {"train/reward", context_.cluster.sum(reward) /
                             static_cast<double>(rollout_->steps() * ppo_->plan().envs)});
    metrics.push_back({"train/divergences", context_.cluster.sum(divergences)});
    return metrics;
  }

  /// One episode in each of some environments, the same ones each time.
  Metrics evaluate() override {
    const Ppo::Plan& plan = ppo_->plan();
    const optim::Share share = context_.cluster.share_of(plan.evaluation_envs);
    if (share.size == 0) return Episodes().means("eval", context_.cluster);

    Random random(~context_.seed);
    sim::Environments environments(source_.make_for_evaluation, share.size, random.bits(), false,
                                   context_.team, share.first);
    Actor actor = ppo_->make_actor(plan.evaluation_envs);
    const Draws draws = Draws::from(random);

    const auto step = [&] {
      const auto outcomes = environments.step(
          actor.act(environments.observations(), plan.evaluates_the_mean ? nullptr : &draws));
      actor.advance(outcomes);
      return outcomes;
    };
    return Episodes::play(share.size, step, plan.evaluation_steps).means("eval", context_.cluster);
  }

  Snapshot snapshot() override {
    Snapshot snapshot = ppo_->snapshot();
    snapshot.task_files = source_.files;
    Array environments = environments_->save();
    std::ranges::move(state(environments).gather(context_.cluster, ppo_->plan().envs),
                      std::back_inserter(snapshot.resume));
    return snapshot;
  }

 private:
  /// All that has a row for each environment, so that a run can resume on any number of processes.
  optim::LiveTree state(Array& environments) {
    optim::LiveTree tree;
    actor_->describe(tree);
    ppo_->describe_environments(tree);
    tree.add(optim::path_of("episodes/returns"), returns_);
    tree.add(optim::path_of("episodes/lengths"), lengths_);
    tree.add(optim::path_of("environments"), environments.bytes(), environments.shape(),
             LeafKind::numpy_array);
    return tree;
  }

  void restore(const Checkpoint& resumed) {
    Array environments = environments_->save();
    state(environments).restore(resumed, context_.cluster.share_of(ppo_->plan().envs));
    environments_->restore(environments);
  }

  const Context& context_;
  TaskSource source_;
  std::unique_ptr<sim::Task> task_;
  std::unique_ptr<Ppo> ppo_;
  std::optional<Actor> actor_;
  std::optional<Rollout> rollout_;
  std::optional<sim::Environments> environments_;
  // Of each environment's episode so far.
  std::vector<double> returns_;
  std::vector<std::uint64_t> lengths_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const Context& context, MakePpo make) {
  return std::make_unique<PpoLearner>(context, make);
}

}  // namespace motoric::train::ppo
