#include "sim/myo/observation.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim::myo {
namespace {

/// Of one feature of every site but the pelvis's.
constexpr std::size_t feature_size = 3 * (site_count - 1);
constexpr std::size_t max_size = 1 << 20;

}  // namespace

Observation::Observation(const ObservationConfig& config, const Body& body)
    : config_(config), touch_addresses_(body.touch_addresses()) {
  const std::size_t nq = body.model().nq;
  const std::size_t nv = body.model().nv;
  const std::size_t channels = std::ranges::count(config.muscle_channels, true);
  const std::size_t n = config.lookahead;
  std::size_t size = 0;
  const auto list = [&](std::string name, bool is_on, std::size_t count, std::string_view keys) {
    blocks_.push_back({std::move(name), is_on ? count : 0, keys});
    size += blocks_.back().size;
  };
  list("joint positions", config.joint_positions, nq - 2, "enable_joint_pos_observations");
  list("joint velocities", config.joint_velocities, nv, "enable_joint_vel_observations");
  list(fmt::format("muscles, {} of 5 channels", channels), true, channels * body.model().nu,
       "enable_muscle_{length,velocity,force,excitation,activation}_observations");
  list("touch", config.touch, touch_addresses_.size(), "enable_touch_sensor_observations");
  const std::size_t senses = size;
  list("site positions", config.site_positions, feature_size,
       "goal_params.enable_mimic_site_rpos_observations");
  list("site angles, velocities", true, 3 * feature_size, "");
  list(fmt::format("{} look-ahead of {}", config.is_concise ? "concise" : "full", n), true,
       config.is_concise ? n * feature_size + (n - 1) * 9 : n * (nq - 2 + nv + 4 * feature_size),
       "goal_params.{n_step_lookahead,use_concise_lookahead}");
  list("phase", config.phase, 1, "goal_params.enable_motion_phase");

  present_.reserve(size);
  stacked_size_ = config.splits_goal ? senses : size;
  list(fmt::format("{} earlier steps", config.history - 1), true,
       (config.history - 1) * stacked_size_, "len_obs_history and split_goal, outside env_params");
  if (size > max_size) {
    fail("the observation would have {} numbers, and may have {}; shorten it:\n{}",
         format_count(size), format_count(max_size), describe());
  }
  past_.resize(blocks_.back().size);
  values_.resize(size);
}

std::string Observation::describe() const {
  robot::Names lines;
  for (const auto& [name, size, keys] : blocks_)
    lines.push_back(fmt::format("  {:<26}{:>6}{}{}", name, size, keys.empty() ? "" : "  ", keys));
  return join(lines, "\n");
}

void Observation::forget() { std::ranges::fill(past_, 0); }

void Observation::update(const Tracking& now) {
  present_.clear();
  add_senses(now);
  add_goal(now);
  std::ranges::copy(present_, std::ranges::copy(past_, values_.begin()).out);
  if (past_.empty()) return;
  const auto newest =
      std::shift_left(past_.begin(), past_.end(), static_cast<std::ptrdiff_t>(stacked_size_));
  std::copy_n(present_.begin(), stacked_size_, newest);
}

template <class Range>
void Observation::add(const Range& values) {
  for (const double value : values) present_.push_back(value);
}

void Observation::add_senses(const Tracking& now) {
  if (config_.joint_positions) add(now.qpos.subspan(2));
  if (config_.joint_velocities) add(now.qvel);
  const mjData& data = now.data;
  const std::array channels{data.actuator_length, data.actuator_velocity, data.actuator_force,
                            data.ctrl, data.act};
  for (std::size_t muscle = 0; muscle < now.act.size(); ++muscle) {
    for (std::size_t c = 0; c < channels.size(); ++c) {
      if (config_.muscle_channels[c]) present_.push_back(channels[c][muscle]);
    }
  }
  if (!config_.touch) return;
  for (const int address : touch_addresses_) present_.push_back(data.sensordata[address]);
}

void Observation::add_goal(const Tracking& now) {
  if (config_.site_positions)
    add_features(now.sites, now.corrects_angular_velocity, {&Features::P});
  add_features(now.sites, now.corrects_angular_velocity, {&Features::A});
  add_features(now.sites, now.corrects_angular_velocity, {&Features::W, &Features::V});
  config_.is_concise ? add_concise_lookahead(now) : add_full_lookahead(now);
  if (config_.phase)
    present_.push_back(static_cast<double>(now.frame) / static_cast<double>(now.clip.length()));
}

/// fⱼ = min(t + j·s, L − 1)
std::size_t Observation::frame_ahead(const Tracking& now, std::size_t j) const {
  return std::min(now.frame + j * config_.stride, now.clip.length() - 1);
}

void Observation::add_concise_lookahead(const Tracking& now) {
  add_positions(now.clip, now.frame);
  for (std::size_t j = 1; j < config_.lookahead; ++j) {
    const std::size_t f = frame_ahead(now, j);
    add(Vector::at(now.clip.qpos[f].data()) - Vector::at(now.qpos_hat.data()));
    add(Vector::at(now.clip.qvel[f].data()) - Vector::at(now.qvel_hat.data()));
    add(Vector::at(&now.clip.qvel[f][3]) - Vector::at(&now.qvel_hat[3]));
    add_positions(now.clip, f);
  }
}

/// Grouped by quantity, not by frame.
void Observation::add_full_lookahead(const Tracking& now) {
  const Clip& clip = now.clip;
  const bool corrects_w = now.corrects_angular_velocity;
  const auto for_each_frame = [&](const auto& visit) {
    for (std::size_t j = 0; j < config_.lookahead; ++j) visit(frame_ahead(now, j));
  };
  for_each_frame([&](std::size_t f) { add(clip.qpos[f].subspan(2)); });
  for_each_frame([&](std::size_t f) { add(clip.qvel[f]); });
  for_each_frame([&](std::size_t f) { add_positions(clip, f); });
  for_each_frame([&](std::size_t f) { add_features(clip.sites(f), corrects_w, {&Features::A}); });
  for_each_frame([&](std::size_t f) {
    add_features(clip.sites(f), corrects_w, {&Features::W, &Features::V});
  });
}

void Observation::add_positions(const Clip& clip, std::size_t frame) {
  for (std::size_t i = 1; i < site_count; ++i)
    add(clip.site_position(frame, i) - clip.site_position(frame, 0));
}

/// Site by site.
void Observation::add_features(const Sites& sites, bool corrects_w,
                               std::initializer_list<Vector Features::*> parts) {
  for (std::size_t i = 1; i < site_count; ++i) {
    const Features features = relate(sites[i], sites[0], corrects_w);
    for (const auto part : parts) add(features.*part);
  }
}

}  // namespace motoric::sim::myo
