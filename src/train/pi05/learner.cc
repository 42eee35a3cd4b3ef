#include "train/pi05/learner.h"

#include <algorithm>

#include "control/timeline.h"
#include "controller/actor.h"
#include "core/text.h"
#include "sim/robot_task.h"
#include "train/descent.h"
#include "train/footprint.h"
#include "train/pi05/batches.h"
#include "train/pi05/collect.h"
#include "train/pi05/start.h"
#include "train/pi05/step.h"

namespace motoric::train::pi05 {
namespace {

class Pi final : public Learner {
 public:
  explicit Pi(const Context& context)
      : context_(context),
        recipe_(context.recipe),
        stages_(read_stages(recipe_)),
        start_(context, stages_) {
    const double plain_share = recipe_.number("plain_share", 0, 0, 1);
    keeps_hidden_states_ = recipe_.flag("cache_hidden_states", true);
    eval_samples_ = recipe_.count("eval_samples", 512, 1, 1 << 20);
    recipe_.allow_change({"cache_hidden_states", "eval_samples"});
    data_.emplace(find_episodes());
    recipe_.record("data_digest", data_->digest);
    recipe_.check_unchanged();

    start_.fit_to(*data_);
    const Setup& setup = start_.setup();
    batches_.emplace(*data_, start_.surroundings(), setup, plain_share);
    cache_.emplace(context.out, element_count(setup.hidden));
    network_.emplace(start_.policy(), start_.module(), stages_);
    check_footprint(context, network_->held_leaves(), 0, {0, ""}, {0, ""});
    network_->load(context.seed, context.team);
    print_note(fmt::format("{}: {} episodes with {} frames, for {} parameters",
                           data_->path.string(), format_count(data_->episodes.size()),
                           format_count(batches_->frames()),
                           format_count(network_->parameter_count())));
    if (!context.resumed) {
      enter(0);
      return;
    }
    network_->restore(*context.start);
    optim::LiveTree counter;
    counter.add(optim::path_of("steps"), steps_);
    counter.restore(*context.resumed);
    enter(stage_of(steps_ - 1));
    resume_state().restore(*context.resumed);
  }

  Plan plan() const override {
    std::uint64_t updates = 0;
    for (const Stage& stage : stages_) updates += stage.steps();
    Plan plan{.updates = context_.updates.value_or(updates),
              .steps_per_update = start_.setup().batch_size,
              .evaluations = std::max<std::uint64_t>(10, updates / 5000),
              .columns = {"stage", "hidden_states_computed"},
              .curves = {"eval/action", "loss/action"},
              .curve_label = "loss"};
    std::ranges::copy(optimizer_columns(), std::back_inserter(plan.columns));
    for (const char* term : {"total", "action", "condition", "calibration", "consistency"}) {
      for (const std::string group : {"loss/", "eval/"}) plan.columns.push_back(group + term);
    }
    if (std::ranges::all_of(
            stages_, [](const Stage& stage) { return stage.kind.flow == StageKind::Flow::none; }))
      plan.curves = {"eval/total", "loss/total"};
    return plan;
  }

  Metrics update(Random& random) override {
    if (stage_of(steps_) != stage_) enter(stage_of(steps_));
    const Batches::Batch batch =
        batches_->draw(stage().kind, Batches::Side::training, start_.setup().batch_size, random);
    const std::size_t computed = complete(batch);
    Metrics metrics = (*step_)(batches_->filler(batch, *cache_));
    check_for_divergence(step_->optimizer(), recipe_.file());
    if (stage().moves_hidden_states() || !keeps_hidden_states_) cache_->clear();
    ++steps_;
    metrics.push_back({"stage", static_cast<double>(stage_ + 1)});
    metrics.push_back({"hidden_states_computed", static_cast<double>(computed)});
    return metrics;
  }

  Metrics evaluate() override {
    Random random(context_.seed);
    const Batches::Batch batch =
        batches_->draw(stage().kind, Batches::Side::held_out, eval_samples_, random);
    complete(batch);
    Metrics metrics = step_->loss()(batch.size(), batches_->filler(batch, *cache_));
    for (Metric& metric : metrics) metric.name.insert(0, "eval/");
    return metrics;
  }

  Snapshot snapshot() override {
    step_->keep();
    Contents contents{.items = {{"params", network_->output()}}};
    if (start_.module()) contents.items.push_back({"module", network_->output_module()});
    for (const auto& [name, bytes] : start_.files()) contents.files.push_back({name, bytes});
    return {std::to_string(steps_), std::move(contents), resume_state().output(), task_files_};
  }

 private:
  /// Reads the last of the keys.
  std::filesystem::path find_episodes() {
    std::filesystem::path data = recipe_.path("data");
    std::filesystem::path task = recipe_.path("task");
    if (task.empty() && start_.checkpoint())
      task = controller::carried_robot_file(*start_.checkpoint()).value_or("");
    if (!task.empty()) carry(task);
    if (!data.empty()) {
      for (const auto& [name, value] : task.empty() ? recipe_.task_overrides() : Overrides())
        fail("--set {}: this is a robot file's key, and the recipe has no 'task'", name);
      recipe_.pass_over({"collect"});
      recipe_.finish();
      return data;
    }
    if (task.empty()) {
      recipe_.refuse("data",
                     "is missing; name a file or a folder of episodes, or as 'task' a "
                     "robot file whose expert is to make them");
    }
    const Collection collection(context_, task);
    recipe_.finish();
    return collection.run();
  }

  /// A policy with no module gets a schedule that it can follow.
  void carry(const std::filesystem::path& task) {
    Overrides overrides = recipe_.task_overrides();
    const robot::RobotFile given(task, overrides);
    const auto timing = controller::Timing::read(given.root());
    if (timing && needs_module(timing->schedule) && !start_.will_have_module())
      overrides["schedule"] = name_of(Scheduling::naive);
    task_files_ = sim::RobotTask(robot::RobotFile(task, overrides), {}).carried_files();
  }

  const Stage& stage() const { return stages_[stage_]; }

  /// That of the step which follows this many. The last one goes on for ever.
  std::size_t stage_of(std::uint64_t steps) const {
    std::size_t index = 0;
    for (; index + 1 < stages_.size() && steps >= stages_[index].steps(); ++index)
      steps -= stages_[index].steps();
    return index;
  }

  void enter(std::size_t index) {
    if (step_) step_->keep();
    stage_ = index;
    step_.emplace(*network_, stage(), start_.setup(), context_.team);
  }

  std::size_t complete(const Batches::Batch& batch) {
    return batches_->complete(*cache_, stage().kind, batch,
                              [&]() -> Lanes& { return step_->hidden_states(); });
  }

  optim::LiveTree resume_state() {
    optim::LiveTree tree;
    tree.add(optim::path_of("steps"), steps_);
    step_->optimizer().describe(tree, [&](const Path& path) { return network_->name_of(path); });
    return tree;
  }

  const Context& context_;
  Recipe& recipe_;
  std::vector<Stage> stages_;
  Start start_;
  bool keeps_hidden_states_;
  std::size_t eval_samples_;
  sim::CarriedFiles task_files_;
  std::optional<data::Demonstrations> data_;
  std::optional<Batches> batches_;
  std::optional<HiddenCache> cache_;
  std::optional<Network> network_;
  std::size_t stage_ = 0;
  std::optional<Step> step_;
  std::uint64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const Context& context) {
  return std::make_unique<Pi>(context);
}

}  // namespace motoric::train::pi05
