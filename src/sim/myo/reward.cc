#include "sim/myo/reward.h"

#include <algorithm>
#include <cmath>

namespace motoric::sim::myo {
namespace {

double square(double x) { return x * x; }

/// exp(−k · mean x²) over the errors x that are added, or else mean exp(−k · x²).
class Closeness {
 public:
  Closeness(const RewardConfig::Term& term, bool averages_exponentials)
      : k_(term.sharpness), averages_exponentials_(averages_exponentials) {}

  void add(double x) {
    sum_ += averages_exponentials_ ? std::exp(-k_ * x * x) : x * x;
    ++count_;
  }
  void add(const Vector& errors) {
    for (const double x : errors) add(x);
  }
  void add_differences(std::span<const double> a, std::span<const float> b) {
    for (std::size_t i = 0; i < a.size(); ++i) add(a[i] - b[i]);
  }

  double value() const {
    return averages_exponentials_ ? sum_ / count_ : std::exp(-k_ * sum_ / count_);
  }

 private:
  double k_;
  bool averages_exponentials_;
  double sum_ = 0;
  double count_ = 0;
};

/// The root's linear velocity in its own axes, in which MuJoCo already gives the angular one.
template <class Number>
Vector local_velocity(std::span<const Number> qpos, std::span<const Number> qvel) {
  return Rotation::of(Quaternion::unit(&qpos[3])).transposed() * Vector::at(qvel.data());
}

double cost(const RewardConfig& config, const Tracking& now, const Effort& effort) {
  double excess = 0;
  double change = 0;
  double energy = 0;
  for (std::size_t m = 0; m < effort.action.size(); ++m) {
    excess += square(std::max(std::abs(effort.action[m]) - 1.0, 0.0));
    change += square(effort.action[m] - effort.previous_action[m]);
    energy += square(now.act[m]);
  }
  double torque = 0;
  double acceleration = 0;
  for (std::size_t j = 6; j < now.qvel.size(); ++j) {
    torque += square(now.data.qfrc_actuator[j]);
    acceleration += square(now.qvel[j] - effort.previous_qvel[j]);
  }
  const auto muscles = static_cast<double>(effort.action.size());
  return config.out_of_bounds * excess / muscles + config.action_rate * change +
         config.activation_energy * energy / muscles + config.joint_torque * torque +
         config.joint_acceleration * acceleration / effort.control_period;
}

}  // namespace

RewardConfig reward_for(Purpose purpose, RewardConfig configured) {
  if (purpose == Purpose::evaluation) {
    configured.qvel.weight = configured.root_vel.weight = 0.2;
    configured.joint_acceleration = 0;
  }
  return configured;
}

Reward compute_reward(const RewardConfig& config, const Tracking& now, const Effort& effort) {
  const bool averages = config.averages_exponentials;
  Closeness qpos(config.qpos, averages);
  qpos.add(now.root_displacement());
  qpos.add_differences(now.qpos.subspan(7), now.qpos_hat.subspan(7));
  Closeness qvel(config.qvel, averages);
  qvel.add_differences(now.qvel, now.qvel_hat);

  Closeness root_pos(config.root_pos, false);
  root_pos.add(now.root_displacement());
  Closeness root_vel(config.root_vel, false);
  root_vel.add(local_velocity(now.qpos, now.qvel) - local_velocity(now.qpos_hat, now.qvel_hat));
  root_vel.add_differences(now.qvel.subspan(3, 3), now.qvel_hat.subspan(3, 3));

  Closeness rpos(config.rpos, averages);
  Closeness rquat(config.rquat, averages);
  Closeness rvel_rot(config.rvel, averages);
  Closeness rvel_lin(config.rvel, averages);
  for (const std::size_t i : std::span(config.sites).subspan(1)) {
    const Features error = now.feature_errors(i, config.sites.front());
    rpos.add(error.P);
    rquat.add(error.A);
    rvel_rot.add(error.W);
    rvel_lin.add(error.V);
  }

  Reward r{.qpos = qpos.value() * std::exp(-config.qpos.sharpness * now.root_angle()),
           .qvel = qvel.value(),
           .root_pos = root_pos.value(),
           .root_vel = root_vel.value(),
           .rpos = rpos.value(),
           .rquat = rquat.value(),
           .rvel_rot = rvel_rot.value(),
           .rvel_lin = rvel_lin.value(),
           .penalty = -std::min(cost(config, now, effort), 1.0)};
  const double sum = config.qpos.weight * r.qpos + config.qvel.weight * r.qvel +
                     config.root_pos.weight * r.root_pos + config.root_vel.weight * r.root_vel +
                     config.rpos.weight * r.rpos + config.rquat.weight * r.rquat +
                     config.rvel.weight * (r.rvel_rot + r.rvel_lin) + r.penalty;
  r.total = sum > 0 ? sum : 0;  // also for NaN
  return r;
}

}  // namespace motoric::sim::myo
