#include "sim/myo/task.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "sim/myo/termination.h"

namespace motoric::sim::myo {

World::World(Config configuration, const std::filesystem::path& scene)
    : config(std::move(configuration)),
      body(config.body, scene),
      clips(config.clips, body, config.physics.control_period()) {
  const auto& [clip, frame] = config.start;
  if (clip && (*clip >= clips.size() || frame >= clips[*clip].length())) {
    fail(
        "env_params.th_params.fixed_start_conf: {} has no clip {} with a frame {}; both are "
        "counted from 0",
        config.clips.string(), *clip, frame.value_or(0));
  }
}

std::string World::describe() const {
  return fmt::format(
      "the body is musclemimic-models {}, with {} muscles; {} clip{} of {:.1f} s in all",
      body.version(), body.model().nu, format_count(clips.size()), clips.size() == 1 ? "" : "s",
      static_cast<double>(clips.frames()) * config.physics.control_period());
}

MimicTask::MimicTask(std::shared_ptr<const World> world, Purpose purpose)
    : world_(std::move(world)),
      purpose_(purpose),
      reward_config_(reward_for(purpose, world_->config.reward)),
      scene_(world_->body.scene(), world_->body.options(world_->config.physics, purpose)),
      observation_(world_->config.observation, world_->body),
      previous_action_(scene_.model().nu),
      previous_qvel_(scene_.model().nv) {}

void MimicTask::check_agent(std::size_t observation_size, std::size_t action_size) const {
  if (action_size != this->action_size()) {
    fail(
        "the policy gives {} actions, but the body has {} muscles; give a policy for this body, or "
        "check env_params.disable_fingers",
        action_size, this->action_size());
  }
  if (observation_size == width()) return;
  fail(
      "the network takes {} inputs, but the observation has {}:\n{}\nset these keys as they were "
      "in training, with --set env_params.KEY=VALUE",
      observation_size, width(), observation_.describe());
}

void MimicTask::reset(std::uint64_t seed) {
  Random random(seed);
  const Start start = purpose_ == Purpose::training ? world_->config.start : Start{.frame = 0};
  const std::size_t clip = start.clip.value_or(random.bits() % world_->clips.size());
  start_at(clip, start.frame.value_or(random.bits() % world_->clips[clip].length()));
}

void MimicTask::start_at(std::size_t clip_index, std::size_t frame) {
  clip_ = clip_index;
  frame_ = frame;
  offset_ = {{clip().qpos[frame][0], clip().qpos[frame][1], 0}};
  mj_resetData(&scene_.model(), &scene_.data());
  std::ranges::copy(reference_pose(), scene_.data().qpos);
  std::ranges::copy(clip().qvel[frame], scene_.data().qvel);
  mj_forward(&scene_.model(), &scene_.data());
  std::ranges::fill(previous_action_, 0);
  observation_.forget();
  observation_.update(track());
}

robot::Score MimicTask::step(std::span<const float> action) {
  std::copy_n(scene_.data().qvel, previous_qvel_.size(), previous_qvel_.begin());
  run_physics(action);
  frame_ = std::min(frame_ + 1, clip().length() - 1);

  // No mj_forward follows: policies learned on sites and muscles that are one physics step old.
  const Tracking now = track();
  observation_.update(now);
  reward_ = compute_reward(reward_config_, now,
                           {action, previous_action_, previous_qvel_, control_period()});
  std::ranges::copy(action, previous_action_.begin());
  const Config& config = world_->config;
  return {.reward = reward_.total,
          .fallen = has_fallen(
              purpose_ == Purpose::training ? config.termination : config.validation, now),
          .finished = frame_ == clip().length() - 1};
}

void MimicTask::run_physics(std::span<const float> action) {
  mjData& data = scene_.data();
  // A negative excitation does nothing to a muscle, but shows in the observation.
  for (std::size_t m = 0; m < action.size(); ++m) {
    const double base = world_->config.adds_actions ? data.ctrl[m] : 0;
    data.ctrl[m] = std::clamp(base + std::clamp<double>(action[m], -1, 1), -1.0, 1.0);
  }
  for (std::size_t i = 0; i < world_->config.physics.substeps; ++i) scene_.step();

  // MuJoCo objects only at 1e10, and far less would swamp the normaliser's statistics for good.
  const auto is_sane = [](double speed) { return std::abs(speed) <= max_joint_speed; };
  if (!std::all_of(data.qvel, data.qvel + scene_.model().nv, is_sane))
    throw Divergence(fmt::format("the body's physics diverged at {:.3f} s", data.time));
}

void MimicTask::exchange_state(robot::StateExchange& state) {
  state(scene_, clip_, frame_, offset_, previous_action_, observation_);
  if (clip_ >= world_->clips.size() || frame_ >= clip().length())
    fail("a saved environment is at a frame that the clips lack; go on with the same clips");
}

std::vector<double> MimicTask::reference_pose() const {
  std::vector<double> qpos(clip().qpos[frame_].begin(), clip().qpos[frame_].end());
  mju_subFrom3(qpos.data(), offset_.data());
  return qpos;
}

Tracking MimicTask::track() const {
  return {world_->body, scene_.data(), clip(),
          frame_,       offset_,       world_->config.corrects_angular_velocity};
}

}  // namespace motoric::sim::myo
