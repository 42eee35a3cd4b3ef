#include "train/pi05/collect.h"

#include <algorithm>

#include "core/file.h"
#include "core/progress.h"
#include "core/text.h"
#include "sim/episode_log.h"
#include "sim/robot_task.h"

namespace motoric::train::pi05 {
namespace {

Collection::Range read_range(Recipe& recipe, const std::string& name, std::uint64_t lowest,
                             Collection::Range usual) {
  constexpr std::uint64_t longest = 1'000'000'000;
  const Collection::Range range{recipe.count("collect.min_" + name, usual.least, lowest, longest),
                                recipe.count("collect.max_" + name, usual.most, lowest, longest)};
  if (range.least > range.most)
    recipe.refuse("collect.min_" + name, fmt::format("is above max_{}, {}", name, range.most));
  return range;
}

/// In a lapse, action = gain·expert + bias. A quarter stand still, a quarter are sluggish and off
/// target, and the rest are only off target, as a plan from an old observation is.
class Lapse {
 public:
  Lapse(const Collection::Lapses& rule, const sim::RobotTask& task, std::uint64_t seed)
      : rule_(rule),
        action_(task.robot().action),
        random_(seed),
        is_on_(random_.uniform() < 0.5),
        bias_(task.action_size()),
        last_(task.action_size()) {}

  /// Gives whether it changed the action.
  bool disturb(std::span<float> action) {
    while (steps_left_ == 0) toggle();
    --steps_left_;
    for (std::size_t i = 0; is_on_ && i < action.size(); ++i) {
      const double rest = action_.type == robot::Action::Type::position ? last_[i] : 0;
      action[i] =
          static_cast<float>(action_.clip.clamp(i, rest + gain_ * (action[i] - rest) + bias_[i]));
    }
    std::ranges::copy(action, last_.begin());
    return is_on_;
  }

 private:
  void toggle() {
    is_on_ = !is_on_;
    const auto [least, most] = is_on_ ? rule_.burst : rule_.pause;
    steps_left_ = least + random_.bits() % (most - least + 1);
    const std::uint64_t kind = random_.bits() % 4;
    gain_ = kind == 0 ? 0 : kind == 1 ? random_.uniform() : 1;
    const double deviation = kind == 0 ? 0 : random_.uniform(0, rule_.max_noise);
    random_.fill_normal(bias_);
    for (float& bias : bias_) bias *= static_cast<float>(deviation);
  }

  const Collection::Lapses& rule_;
  const robot::Action& action_;
  Random random_;
  bool is_on_;
  std::uint64_t steps_left_ = 0;
  double gain_ = 1;
  std::vector<float> bias_;
  std::vector<float> last_;
};

}  // namespace

Collection::Collection(const Context& context, const std::filesystem::path& robot_file)
    : context_(context),
      file_(robot_file, context.recipe.task_overrides()),
      episodes_(context.recipe.count("collect.episodes", 1000, 2, 10'000'000)),
      steps_(context.recipe.optional_count("collect.episode_length", 2, 1'000'000)),
      lapses_{read_range(context.recipe, "burst", 0, {1, 10}),
              read_range(context.recipe, "pause", 1, {10, 40}),
              context.recipe.number("collect.max_noise", 0.5, 0, huge)} {
  for (const char* key : {"expert", "prompt"}) {
    if (file_.root().find(key)) continue;
    file_.root().refuse(fmt::format(
        "collecting episodes needs the key '{}'; add it, or give the recipe 'data'", key));
  }
}

std::filesystem::path Collection::run() const {
  std::filesystem::path path = context_.out / "episodes.hdf5";
  if (context_.resumed && is_there(path)) return path;

  sim::RobotTask task(file_, {});
  sim::EpisodeLog log(path, task, data::make_system("robot", sim::columns_of(task)), true);
  std::vector<float> action(task.action_size());
  Random seeds(Random(context_.seed, 0).bits());
  LiveLine line;
  for (std::uint64_t episode = 0; episode < episodes_; ++episode) {
    if (line.is_due()) line.draw("collecting " + format_bar(episode, episodes_, 30));
    task.reset(seeds.bits());
    Lapse lapse(lapses_, task, seeds.bits());
    robot::Score score;
    for (std::uint64_t step = 0; step < steps_.value_or(task.episode_steps()) && !score.fallen;
         ++step) {
      task.advise(action);
      const bool is_expert = !lapse.disturb(action);
      log.before_step(action);
      score = task.step(action);
      log.after_step(static_cast<float>(score.reward), sim::EpisodeLog::Labels{0, is_expert});
    }
    log.end_episode(false);
  }
  log.commit();
  return path;
}

}  // namespace motoric::train::pi05
