#include "train/distill/adapt.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/convert/surroundings.h"
#include "control/adaptation.h"
#include "core/file.h"
#include "core/text.h"
#include "sim/episodes.h"
#include "sim/policy_agent.h"
#include "sim/sled/slowing.h"
#include "train/distill/measurements.h"
#include "train/distill/networks.h"
#include "train/task_source.h"

namespace motoric::train::distill {
namespace {

namespace fs = std::filesystem;
namespace sled = sim::sled;

constexpr std::uint64_t max_count = 1'000'000;

struct AdaptSettings {
  explicit AdaptSettings(const Context& context) {
    Recipe& recipe = context.recipe;
    epochs = context.updates.value_or(recipe.count("num_epochs", 16, 1, max_count));
    evaluations = recipe.count("num_evals", 4, 0, max_count);
    evaluation_episodes = recipe.count("num_eval_envs", 64, 1, max_count);
    recipe.allow_change({"num_epochs", "num_evals", "num_eval_envs"});
    gradient_steps = recipe.count("gradient_steps", 100, 1, max_count);
    fit = {.learning_rate = recipe.number("adapt_learning_rate", 1e-3, tiny, huge),
           .lora_l2 = recipe.number("lora_l2", 1e-4, 0, huge),
           .batch_size = recipe.count("batch_size", 128, 1, 1 << 16)};
    data = recipe.path("data");
    if (!data.empty()) {
      held_out = recipe.number("held_out", 0.1, 0, 0.9);
      recipe.pass_over(
          {"episodes_per_epoch", "frames_per_episode", "max_samples", "tracker_noise"});
      return;
    }
    recipe.pass_over({"held_out"});
    episodes = recipe.count("episodes_per_epoch", 4, 1, max_count);
    frames = recipe.count("frames_per_episode", 8, 1, 16);
    max_samples = recipe.count("max_samples", 1024, 1, 10 * max_count);
    tracker_noise = recipe.number("tracker_noise", 0.001, 0, 0.1);
  }

  std::uint64_t epochs;
  std::uint64_t evaluations;
  std::size_t evaluation_episodes;
  std::size_t gradient_steps;
  Adaptation::Settings fit;
  fs::path data;
  double held_out = 0;
  // On the sled.
  std::size_t episodes = 0;
  std::size_t frames = 0;
  std::size_t max_samples = 0;
  double tracker_noise = 0;
};

/// What a robot has of a shove: the first images, a tracker's positions, and the sled's weight.
class Shove final : public sim::Watcher {
 public:
  Shove(sled::SledTask& task, const AdaptSettings& settings, Random& random)
      : task_(task), settings_(settings), random_(random) {}

  void before_step(std::size_t /*episode*/, const sim::Task& /*task*/,
                   std::span<const float> /*observation*/,
                   std::span<const float> /*action*/) override {
    if (images_.size() < settings_.frames)
      task_.look(0, images_.emplace_back(task_.cameras().front().size()));
    track(task_.position());
  }

  void after_step(const robot::Score& /*score*/) override {
    for (const std::vector<double>& qpos : task_.coasting())
      track({qpos[sled::joint_count], qpos[sled::joint_count + 1]});
  }

  const std::vector<std::vector<float>>& images() const { return images_; }
  std::optional<double> friction() const {
    return sled::estimate_friction(track_, task_.control_period(), settings_.tracker_noise);
  }

 private:
  void track(const sled::Point& at) {
    std::array<float, 2> error{};
    random_.fill_normal(error);
    track_.push_back(
        {at[0] + settings_.tracker_noise * error[0], at[1] + settings_.tracker_noise * error[1]});
  }

  sled::SledTask& task_;
  const AdaptSettings& settings_;
  Random& random_;
  std::vector<std::vector<float>> images_;
  std::vector<sled::Point> track_;
};

class AdaptLearner final : public Learner {
 public:
  explicit AdaptLearner(const Context& context)
      : context_(context), settings_(context), frozen_(require_start(context)) {
    std::optional<Measurements> log;
    if (!settings_.data.empty()) log.emplace(settings_.data);
    context.recipe.record("data_digest", log ? log->digest() : "");
    open_world(log.has_value());
    context.recipe.finish();

    const models::Example example = log ? log->example() : controller::example_of(*task_, "relay");
    const models::Model model = models::describe(frozen_, {}, example).value();
    for (const std::string& doubt : model.doubts) print_note(doubt);
    adaptation_.emplace(frozen_, model, settings_.fit, context.team);
    if (task_) {
      relay_.emplace(adaptation_->compile(model, "relay"), RunnerOptions{}, task_.get());
      task_->check_agent(relay_->observation_size(), relay_->action_size());
    }
    log ? take_log(*log) : take_sled();
    if (!context.resumed) return;
    progress().restore(*context.resumed);
    load_optimizer(context, adaptation_->kernels(), adaptation_->optimizer());
  }

  Plan plan() const override {
    Plan plan{.updates = settings_.epochs,
              .steps_per_update = settings_.gradient_steps * settings_.fit.batch_size,
              .evaluations = settings_.evaluations,
              .columns = {"eval/return", "eval/success_rate", "eval/physics", "loss/total",
                          "loss/physics", "train/samples", "train/success_rate", "train/friction"},
              .curves = {"eval/physics", "loss/physics"},
              .curve_label = "squared error of the physics",
              .entry = "relay"};
    if (task_) {
      plan.curves = {"eval/return"};
      plan.curve_label = "return";
    }
    if (!task_ && !held_out_) plan.evaluations = 0;
    return plan;
  }

  Metrics update(Random& random) override {
    ++epoch_;
    Metrics metrics = sled_ != nullptr ? shove(random) : Metrics();
    const auto steps = static_cast<double>(settings_.gradient_steps);
    Adaptation::Losses mean{};
    for (std::size_t i = 0; i < settings_.gradient_steps; ++i) {
      const Adaptation::Losses losses = adaptation_->step(*samples_, random);
      mean.total += losses.total / steps;
      mean.physics += losses.physics / steps;
    }
    metrics.push_back({"loss/total", mean.total});
    metrics.push_back({"loss/physics", mean.physics});
    metrics.push_back({"train/samples", static_cast<double>(samples_->size())});
    return metrics;
  }

  Metrics evaluate() override {
    Metrics metrics;
    if (task_) {
      const std::size_t count = settings_.evaluation_episodes;
      const sim::Summary summary = play(count, Random(~context_.seed).bits());
      metrics.push_back({"eval/return", summary.mean_return()});
      if (summary.successes)
        metrics.push_back({"eval/success_rate", share(*summary.successes, count)});
    }
    if (held_out_) metrics.push_back({"eval/physics", adaptation_->error(*held_out_)});
    return metrics;
  }

  Snapshot snapshot() override {
    // The step that the frozen leaves came from may have been removed for being old.
    if (!newest_step_.empty()) frozen_ = models::open_checkpoint(newest_step_, print_note);
    newest_step_ = context_.out / std::to_string(epoch_);

    optim::LiveTree resume = progress();
    describe_optimizer(resume, adaptation_->optimizer());
    return {std::to_string(epoch_),
            {.items = {{"default", adaptation_->merge(frozen_, adaptation_->kernels().all())}}},
            resume.output(),
            files_};
  }

 private:
  static const Checkpoint& require_start(const Context& context) {
    if (!context.start) context.recipe.refuse("stage", "adapt needs a student; give --from one");
    return *context.start;
  }

  static double share(std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  }

  /// A log needs no task, but one that the recipe names judges the result in closed loop.
  void open_world(bool has_log) {
    if (has_log && !context_.recipe.is_given("task")) {
      for (const auto& [name, value] : context_.recipe.task_overrides())
        fail("--set {}: this is a robot file's key, and the recipe names no task", name);
      for (const std::string& key : sled::Settings::keys()) {
        if (context_.recipe.is_given(key))
          context_.recipe.refuse(key, "this is a setting of the sled; add `task: sled`");
      }
      context_.recipe.path("task");
      for (const Configuration& found : find_task_files(frozen_))
        files_.emplace_back(found.name, read_file(found.file, sim::max_scene_bytes));
      return;
    }
    TaskSource source = open_task(context_);
    task_ = source.make_for_evaluation();
    files_ = std::move(source.files);
    if (has_log) return;
    sled_ = dynamic_cast<sled::SledTask*>(task_.get());
    if (sled_ != nullptr) return;
    fail(
        "{}: only the sled's physics can be measured here; for another task, name in the key "
        "'data' an .npz with the arrays depth and measured",
        context_.recipe.file().string());
  }

  void take_sled() {
    if (adaptation_->measured_size() != sled::privileged_size) {
      fail("{}: estimates {} values, but the sled has a mass and a friction; use its own student",
           frozen_.location().string(), adaptation_->measured_size());
    }
    samples_.emplace(*adaptation_, settings_.max_samples);
  }

  /// The last rows are held out, since a log's neighbouring rows are much alike.
  void take_log(const Measurements& log) {
    const std::size_t size = adaptation_->measured_size();
    if (log.measured.shape()[1] != size) {
      fail(
          "{}: 'measured' has {} columns, but the student estimates {} values; give it those of "
          "the teacher's `privileged`",
          log.file, log.measured.shape()[1], size);
    }
    constexpr float most_plausible = 100;
    const auto is_far = [](float value) { return std::abs(value) > most_plausible; };
    if (std::ranges::any_of(log.measured.floats(), is_far)) {
      print_note(fmt::format("{}: 'measured' goes beyond ±{}; is it scaled as `privileged` is?",
                             log.file, most_plausible));
    }
    const auto held =
        static_cast<std::size_t>(settings_.held_out * static_cast<double>(log.rows()));
    samples_.emplace(*adaptation_, log.rows() - held);
    if (held > 0) held_out_.emplace(*adaptation_, held);
    const std::size_t pixels = adaptation_->image_size();
    for (std::size_t row = 0; row < log.rows(); ++row) {
      try {
        adaptation_->add(row < log.rows() - held ? *samples_ : *held_out_,
                         log.depth.floats().subspan(row * pixels, pixels),
                         log.measured.floats().subspan(row * size, size));
      } catch (const Error& error) {
        fail("{}: sample {}: {}", log.file, row, error.what());
      }
    }
  }

  sim::Summary play(std::size_t episodes, std::uint64_t seed,
                    std::span<sim::Watcher* const> watchers = {}) {
    std::ranges::copy(adaptation_->kernels().all(),
                      relay_->runner().input(Adaptation::kernels_input).begin());
    return sim::run_episodes(*task_, *relay_, {.episodes = episodes, .seed = seed}, watchers);
  }

  /// Plays an epoch's episodes, and labels the images of those whose slide could be measured.
  Metrics shove(Random& random) {
    std::size_t successes = 0;
    std::size_t slides = 0;
    double frictions = 0;
    for (std::size_t episode = 0; episode < settings_.episodes; ++episode) {
      Shove shove(*sled_, settings_, random);
      successes +=
          play(1, random.bits(), std::array<sim::Watcher*, 1>{&shove}).successes.value_or(0);
      const std::optional<double> friction = shove.friction();
      if (!friction) continue;
      ++slides;
      frictions += *friction;
      for (const std::vector<float>& image : shove.images())
        adaptation_->add(*samples_, image, sled::scale_privileged(sled_->mass(), *friction));
    }
    if (samples_->size() == 0) {
      fail(
          "{}: in {} episodes the sled never slid far enough to show its friction; start from a "
          "student whose relay shoves it, raise episodes_per_epoch, or lower tracker_noise",
          context_.recipe.file().string(), settings_.episodes);
    }
    Metrics metrics{{"train/success_rate", share(successes, settings_.episodes)}};
    if (slides > 0) metrics.push_back({"train/friction", frictions / static_cast<double>(slides)});
    return metrics;
  }

  /// A log's samples are left out, since they are made again from it.
  optim::LiveTree progress() {
    optim::LiveTree tree;
    tree.add(optim::path_of("epoch"), epoch_, LeafKind::numpy_array);
    if (sled_ != nullptr) samples_->describe(tree);
    return tree;
  }

  const Context& context_;
  AdaptSettings settings_;
  Checkpoint frozen_;  ///< has all the leaves that do not change
  fs::path newest_step_;
  sim::CarriedFiles files_;
  std::unique_ptr<sim::Task> task_;
  sled::SledTask* sled_ = nullptr;  ///< that task, if the samples come from it
  std::optional<Adaptation> adaptation_;
  std::optional<sim::PolicyAgent> relay_;
  std::optional<Adaptation::Samples> samples_;
  std::optional<Adaptation::Samples> held_out_;
  std::uint64_t epoch_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_adapter(const Context& context) {
  return std::make_unique<AdaptLearner>(context);
}

}  // namespace motoric::train::distill
