#pragma once

#include <mujoco/mjmodel.h>

#include <array>
#include <functional>

#include "sim/myo/key_reader.h"

namespace motoric {
class Checkpoint;
}

/// MuscleMimic's MyoFullBody environment (arXiv 2603.25544), in which a body of 354 muscles follows
/// a motion clip. docs/myofullbody.md gives its equations.
namespace motoric::sim::myo {

/// The original trains and evaluates the same configuration under different rules.
enum class Purpose { training, evaluation };

/// Places among the 17 mimic sites.
using SiteList = std::vector<std::size_t>;

struct BodyConfig {
  bool has_fingers;
  bool corrects_muscle_paths;
};

struct PhysicsConfig {
  double timestep;
  std::size_t substeps;
  bool evaluates_with_training_solver;
  /// The fields of `model_option_conf`. If there are any, they replace either solver's settings.
  std::vector<std::function<void(mjOption&)>> options;

  double control_period() const { return timestep * static_cast<double>(substeps); }
};

struct ObservationConfig {
  bool joint_positions;
  bool joint_velocities;
  std::array<bool, 5> muscle_channels;  ///< length, velocity, force, excitation, activation
  bool touch;
  bool site_positions;
  std::size_t lookahead;  ///< n
  std::size_t stride;     ///< s
  bool is_concise;
  bool phase;
  std::size_t history;
  bool splits_goal;
};

struct RewardConfig {
  /// weight · exp(−sharpness · mean x²)
  struct Term {
    double weight;
    double sharpness;
  };

  Term qpos, qvel, root_pos, root_vel, rpos, rquat, rvel;
  bool averages_exponentials;
  SiteList sites;  ///< the first is the one that the others are measured from
  // The coefficients of the costs.
  double out_of_bounds, action_rate, activation_energy, joint_torque, joint_acceleration;
};

struct TerminationConfig {
  enum class Rule { relative_sites, relative_sites_and_root, absolute_sites, never };

  Rule rule;
  bool checks_distances = true;
  double site_distance = 0;
  double root_distance = 0;
  std::optional<double> root_angle;
  SiteList sites;  ///< those that count in the mean
};

/// Where an episode begins. Whatever is absent is drawn uniformly.
struct Start {
  std::optional<std::size_t> clip;
  std::optional<std::size_t> frame;
};

/// The environment's part of the original's `experiment`, under the original's keys.
struct Config {
  /// Refuses whatever is not implemented.
  explicit Config(KeyReader& keys);

  std::filesystem::path clips;
  BodyConfig body;
  PhysicsConfig physics;
  bool adds_actions;  ///< each action is a change of the excitation
  bool corrects_angular_velocity;
  ObservationConfig observation;
  RewardConfig reward;
  TerminationConfig termination;
  TerminationConfig validation;
  std::size_t horizon;
  Start start;
};

/// Whether `--task` or a recipe's `task` names this environment and no robot file.
std::filesystem::path saved_config_path(const Checkpoint& checkpoint);
/// Whether the checkpoint's configuration names one of the original's environments.
bool has_saved_environment(const Checkpoint& checkpoint);

}  // namespace motoric::sim::myo
