#include "train/ppo/learner.h"

#include <algorithm>

#include "train/task_source.h"

namespace motoric::train::ppo {
namespace {

/// Sums over episodes that have ended.
class Episodes {
 public:
  void add(const sim::Outcome& last, double total_reward, double steps) {
    ++count_;
    return_ += total_reward;
    steps_ += steps;
    falls_ += last.fallen ? 1 : 0;
    if (last.succeeded) successes_ = successes_.value_or(0) + (*last.succeeded ? 1 : 0);
  }

  static std::vector<std::string> columns(const std::string& group) {
    return {group + "/return", group + "/episode_length", group + "/fall_rate",
            group + "/success_rate"};
  }

  Metrics means(const std::string& group) const {
    if (count_ == 0) return {};
    const std::vector<std::string> names = columns(group);
    Metrics metrics{
        {names[0], return_ / count_}, {names[1], steps_ / count_}, {names[2], falls_ / count_}};
    if (successes_) metrics.push_back({names[3], *successes_ / count_});
    return metrics;
  }

 private:
  double count_ = 0;
  double return_ = 0;
  double steps_ = 0;
  double falls_ = 0;
  std::optional<double> successes_;
};

class PpoLearner final : public Learner {
 public:
  PpoLearner(const Context& context, MakePpo make)
      : context_(context), source_(open_task(context)), task_(source_.make()) {
    ppo_ = make(context, {task_->policy_size(), task_->width(), task_->action_size(),
                          std::bind_front(&sim::Task::check_agent, task_.get())});

    const Ppo::Plan& plan = ppo_->plan();
    actor_.emplace(ppo_->make_actor(plan.envs));
    rollout_.emplace(*actor_, plan.steps);
    environments_.emplace(source_.make, plan.envs, Random(context.seed).bits(), true, context.team);
    returns_.resize(plan.envs);
    lengths_.resize(plan.envs);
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
        if (outcome.fallen || lengths_[n] == task_->episode_steps())
          ended.add(outcome, returns_[n], static_cast<double>(lengths_[n]));
        returns_[n] = 0;
        lengths_[n] = 0;
      }
      return outcomes;
    };
    const Draws draws = Draws::from(random);
    rollout_->collect(*actor_, environments_->observations(), step, draws);

    Metrics metrics = ppo_->learn(*rollout_, draws);
    std::ranges::copy(ended.means("train"), std::back_inserter(metrics));
    metrics.push_back(
        {"train/reward", reward / static_cast<double>(rollout_->steps() * rollout_->envs())});
    metrics.push_back({"train/divergences", divergences});
    return metrics;
  }

  /// One episode in each of some environments, the same ones each time.
  Metrics evaluate() override {
    const Ppo::Plan& plan = ppo_->plan();
    Random random(~context_.seed);
    sim::Environments environments(source_.make_for_evaluation, plan.evaluation_envs, random.bits(),
                                   false, context_.team);
    Actor actor = ppo_->make_actor(plan.evaluation_envs);
    const Draws draws = Draws::from(random);

    Episodes ended;
    std::vector<std::optional<double>> returns(plan.evaluation_envs,
                                               0.0);  // nothing once it has ended
    for (std::uint64_t steps = 1, left = returns.size(); left > 0; ++steps) {
      const auto outcomes = environments.step(
          actor.act(environments.observations(), plan.evaluates_the_mean ? nullptr : &draws));
      actor.advance(outcomes);
      for (std::size_t n = 0; n < returns.size(); ++n) {
        if (!returns[n]) continue;
        *returns[n] += outcomes[n].reward;
        if (!outcomes[n].done && steps != plan.evaluation_steps) continue;
        ended.add(outcomes[n], *returns[n], static_cast<double>(steps));
        returns[n].reset();
        --left;
      }
    }
    return ended.means("eval");
  }

  Snapshot snapshot() override {
    Snapshot snapshot = ppo_->snapshot();
    for (const auto& [name, bytes] : source_.files)
      snapshot.contents.files.push_back({name, bytes, false});
    std::ranges::move(state().output(), std::back_inserter(snapshot.resume));
    snapshot.resume.push_back(OutputLeaf::of(optim::path_of("environments"), environments_->save(),
                                             LeafKind::numpy_array));
    return snapshot;
  }

 private:
  optim::LiveTree state() {
    optim::LiveTree tree;
    actor_->describe(tree);
    tree.add(optim::path_of("episodes/returns"), returns_);
    tree.add(optim::path_of("episodes/lengths"), lengths_);
    return tree;
  }

  void restore(const Checkpoint& resumed) {
    state().restore(resumed);
    const Leaf* const saved = optim::find_leaf(resumed, "environments");
    if (saved == nullptr)
      fail("{}: has no environments; use an earlier step or another copy",
           resumed.location().string());
    environments_->restore(resumed.read(*saved));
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
