#include "sim/myo/evaluation.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <exception>

#include "control/compiled_policy.h"
#include "core/text.h"
#include "kernels/denormals.h"
#include "kernels/team.h"
#include "robot/robot_file.h"
#include "sim/carried_files.h"
#include "sim/film/film.h"
#include "sim/film/viewer.h"
#include "sim/myo/task.h"
#include "sim/policy_agent.h"
#include "sim/record.h"

namespace motoric::sim::myo {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_episodes = 10'000'000;

/// The first steps of the keys that `--set` gives to the environment and not to the policy.
const robot::Names environment_groups{"action",     "clips",           "env_params",
                                      "experiment", "len_obs_history", "revision",
                                      "scene",      "split_goal",      "validation"};

void note_keys_of_training(const robot::LayeredKeys& keys, const KeyReader& reader) {
  const bool has_type = reader.has("validation.terminal_state_type");
  const bool has_parameters = has_type || reader.has("validation.terminal_state_params");
  for (const YamlNode& node : keys.given()) {
    const std::string& key = node.key;
    if ((has_type && key == "env_params.terminal_state_type") ||
        (has_parameters && key.starts_with("env_params.terminal_state_params"))) {
      keys.refuse(
          key, fmt::format("this is training's rule; set validation{}", key.substr(key.find('.'))));
    }
    if (key.starts_with("env_params.th_params") || key.ends_with(".qvel_w_sum") ||
        key.ends_with(".root_vel_w_sum") || key.ends_with(".joint_acc_coeff"))
      print_note(fmt::format("--set {}: only training uses this", key));
  }
}

/// What a request means for this task.
struct Setup {
  explicit Setup(const Request& request) {
    const Checkpoint& checkpoint = request.policy.local();
    const fs::path saved = saved_config_path(checkpoint);
    robot::LayeredKeys keys(request.policy.name);
    if (std::error_code absent; fs::exists(saved, absent)) keys.fall_back_on(saved);
    if (!has_saved_environment(checkpoint)) {
      print_note(fmt::format(
          "{}: no environment is saved there, so each key that --set does not give has its "
          "default, which may not be what the policy learned with",
          saved.string()));
    }
    for (const auto& [name, value] : request.overrides) {
      const std::string group = lower_case(split(name, '.').front());
      if (std::ranges::count(environment_groups, group) > 0) {
        keys.set(name, value);
      } else {
        robot::add_policy_setting(policy_settings, name, value);
      }
    }

    KeyReader reader(keys);
    is_limp = reader.word("action", {"policy", "zero"}) == 1;
    const fs::path scene = keys.is_given("scene") ? reader.path("scene") : "";
    Config config(reader);
    config.start = {};  // Training's may be in a clip that is not among these.
    for (const YamlNode& node : keys.given()) {
      if (std::ranges::count(reader.known(), node.key) == 0)
        keys.refuse(node.key, "there is no such key; " + suggest(node.key, reader.known()));
    }
    note_keys_of_training(keys, reader);
    world = std::make_shared<const World>(std::move(config),
                                          request.scene.empty() ? scene : fs::path(request.scene));
  }

  std::shared_ptr<const World> world;
  Overrides policy_settings;
  bool is_limp;  ///< every action is zero, as a baseline
};

Policy open_policy(const Request& request, const Overrides& settings) {
  try {
    const PolicyOptions options{
        .entry = request.entry, .settings = settings, .expect = request.expect};
    return CompiledPolicy::compile(OpenModel(request.policy.local(), options, {}), options);
  } catch (const UnknownSetting& unknown) {
    robot::Names known = environment_groups;
    known.insert(known.end(), unknown.known.begin(), unknown.known.end());
    fail("--set {}: this is no key of the task myofullbody and no setting of this policy; {}",
         unknown.name, suggest(split(unknown.name, '.').front(), known));
  }
}

/// Without an `agent`, every action is zero.
Tally play(MimicTask& task, Agent* agent, std::size_t frames, std::size_t max_steps,
           std::size_t episode, std::span<Watcher* const> watchers) {
  Tally tally{.episodes = 1, .frames = frames};
  std::vector<float> action(task.action_size());
  for (robot::Score score; tally.steps < max_steps && !score.fallen && !score.finished;) {
    if (agent != nullptr) agent->act(task.observation(), action);
    for (Watcher* watcher : watchers)
      watcher->before_step(episode, task, task.observation(), action);
    try {
      score = task.step(action);
      tally += {.steps = 1, .reward = score.reward, .errors = task.errors()};
    } catch (const Divergence&) {
      score = {.fallen = true};
      tally.divergences = 1;
    }
    for (Watcher* watcher : watchers) watcher->after_step(score);
    tally.falls = score.fallen ? 1 : 0;
    if (strongest_wish(watchers) != Watcher::Wish::go_on) break;
  }
  tally.frames_reached = task.frame() + 1;
  tally.early_ends = tally.frames_reached < frames ? 1 : 0;
  return tally;
}

class Evaluator {
 public:
  explicit Evaluator(const Request& request)
      : request_(request), setup_(request), clips_(setup_.world->clips) {
    if (request.episodes.episodes > max_episodes / clips_.size()) {
      fail("{} episodes on each of {} clips are more than {}; give fewer",
           request.episodes.episodes, clips_.size(), format_count(max_episodes));
    }
    refuse_log(request, "the task myofullbody");
    tallies_.resize(clips_.size() * request.episodes.episodes);
    // A record and a film see the episodes in their order.
    const bool is_watched = !request.record.empty() || !request.video.empty() || request.view;
    tasks_.resize(is_watched ? 1 : std::min(request.threads, tallies_.size()));
    for (auto& task : tasks_) task = std::make_unique<MimicTask>(setup_.world, Purpose::evaluation);

    MimicTask& task = *tasks_.front();
    max_steps_ = request.episodes.steps > 0 ? request.episodes.steps : task.episode_steps();
    if (request.supervisor != nullptr) watchers_.push_back(request.supervisor);
    if (!request.record.empty()) record_ = Record::open(request.record, task);
    if (record_) watchers_.push_back(record_.get());
    if (!request.video.empty()) watchers_.push_back(&film_.emplace(request.video, task));
    if (request.view) watchers_.push_back(&viewer_.emplace(task));
    policy_ = open_policy(request, setup_.policy_settings);
    task.check_agent(policy_->observation_size(), policy_->action_size());
  }

  Evaluation run() && {
    note_long_clips();
    play_all();
    if (record_) record_->finish();
    if (film_) film_->finish();

    const World& world = *setup_.world;
    Evaluation result{.control_period = world.config.physics.control_period(),
                      .body_version = world.body.version(),
                      .has_other_knee_signs = world.body.has_other_knee_signs()};
    for (std::size_t clip = 0; clip < clips_.size(); ++clip)
      result.clips.push_back({clips_[clip].name});
    for (std::size_t episode = 0; episode < tallies_.size(); ++episode) {
      result.clips[clip_of(episode)].tally += tallies_[episode];
      if (tallies_[episode].episodes > 0) result.returns.push_back(tallies_[episode].reward);
    }
    // The run may have been ended before their turn.
    std::erase_if(result.clips, [](const auto& clip) { return clip.tally.episodes == 0; });
    return result;
  }

 private:
  std::size_t clip_of(std::size_t episode) const { return episode / request_.episodes.episodes; }

  void note_long_clips() const {
    std::size_t count = 0;
    for (std::size_t clip = 0; clip < clips_.size(); ++clip)
      count += clips_[clip].length() - 1 > max_steps_ ? 1 : 0;
    if (count == 0 || request_.episodes.steps > 0) return;
    print_note(fmt::format(
        "{} of the clips outlast the horizon of {} steps, and count as ended early; --steps N "
        "gives more",
        count, max_steps_));
  }

  void play_all() {
    const kernels::FlushDenormals as_the_workers_do;
    std::vector<std::exception_ptr> errors(tallies_.size());
    kernels::Team(tasks_.size()).for_each(errors.size(), [&](std::size_t i, std::size_t thread) {
      try {
        tallies_[i] = play_episode(*tasks_[thread], i);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  /// Each has its own seed, so that the result is the same on any number of threads.
  Tally play_episode(MimicTask& task, std::size_t episode) const {
    if (episode > 0 && strongest_wish(watchers_) == Watcher::Wish::end_run) return {};
    const Clip& clip = clips_[clip_of(episode)];
    PolicyAgent agent(*policy_, {.threads = request_.threads / tasks_.size(),
                                 .sample = request_.sample,
                                 .seed = Random(request_.episodes.seed, episode).bits()});
    task.start_at(clip_of(episode), 0);
    try {
      return play(task, setup_.is_limp ? nullptr : &agent, clip.length(), max_steps_, episode,
                  watchers_);
    } catch (const Error& error) {
      fail("the clip {}, frame {}: {}", clip.name, task.frame(), error.what());
    }
  }

  const Request& request_;
  Setup setup_;
  const Clips& clips_;
  std::vector<std::unique_ptr<MimicTask>> tasks_;  ///< one for each thread
  std::size_t max_steps_;
  std::unique_ptr<Record> record_;
  std::optional<Film> film_;
  std::optional<Viewer> viewer_;
  std::vector<Watcher*> watchers_;
  std::optional<Policy> policy_;
  std::vector<Tally> tallies_;  ///< of each episode
};

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  for (const auto count : {&Tally::episodes, &Tally::steps, &Tally::falls, &Tally::divergences,
                           &Tally::early_ends, &Tally::frames_reached, &Tally::frames})
    this->*count += other.*count;
  reward += other.reward;
  std::ranges::transform(errors.values, other.errors.values, errors.values.begin(), std::plus());
  return *this;
}

Tally Evaluation::overall() const {
  Tally sum;
  for (const OfClip& clip : clips) sum += clip.tally;
  return sum;
}

Evaluation evaluate(const Request& request) { return Evaluator(request).run(); }

}  // namespace motoric::sim::myo
