#include "sim/myo/config.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

#include "checkpoint/checkpoint.h"
#include "checkpoint/orbax/folder.h"
#include "core/text.h"
#include "sim/myo/body.h"

namespace motoric::sim::myo {
namespace {

constexpr std::size_t max_horizon = 1'000'000'000;

std::string env(std::string_view key) { return fmt::format("env_params.{}", key); }

SiteList all_sites() {
  SiteList sites(site_count);
  std::iota(sites.begin(), sites.end(), 0);
  return sites;
}

void refuse_other_environments(KeyReader& keys) {
  keys.word(env("env_name"), {"MjxMyoFullBody", "MyoFullBody"});
  keys.word(env("control_type"), {"DefaultControl"});
  keys.word(env("init_state_type"), {"TrajInitialStateHandler"});
  keys.word(env("goal_type"), {"GoalTrajMimic", "GoalTrajMimicv2"});
  keys.word(env("reward_type"), {"MimicReward"});
  keys.word(env("terrain_type"), {"StaticTerrain"});
  keys.word(env("domain_randomization_type"), {"NoDomainRandomization"});
  if (const std::string key = env("use_egocentric_root_observations");
      keys.has(key) && keys.flag(key, false)) {
    keys.refuse(key, "the egocentric observation is not supported, only the legacy one");
  }
  if (keys.word(env("mjx_backend"), {"warp", "jax", "mjx", "c", "cpp"}) != 0) {
    print_note(
        "warning: with an mjx_backend other than warp, MuscleMimic's body does not collide with "
        "the floor, so a policy that it trained never learned to stand; here the floor is solid");
  }
  for (const char* key :
       {"headless", "num_envs", "nconmax", "njmax", "terrain_params", "domain_randomization_params",
        "goal_params.sites_for_mimic", "goal_params.upper_body_xml_name",
        "goal_params.visualize_goal", "goal_params.enable_enhanced_visualization",
        "goal_params.target_geom_rgba"})
    keys.ignore(env(key));
}

template <class T>
void read_option(KeyReader& keys, const char* name, T mjOption::* field, double most,
                 PhysicsConfig& physics) {
  const std::string key = env("model_option_conf.") + name;
  const std::optional<double> value = keys.optional_number(key, 0, most);
  if (!value) return;
  if constexpr (std::is_integral_v<T>) keys.count(key, 0, 0, static_cast<std::size_t>(most));
  physics.options.emplace_back(
      [field, value](mjOption& options) { options.*field = static_cast<T>(*value); });
}

PhysicsConfig read_physics(KeyReader& keys) {
  PhysicsConfig physics{keys.number(env("timestep"), 0.002, 1e-5, 0.1),
                        keys.count(env("n_substeps"), 5, 1, 1000),
                        keys.word("validation.solver", {"model", "training"}) == 1};
  read_option(keys, "iterations", &mjOption::iterations, 1e6, physics);
  read_option(keys, "ls_iterations", &mjOption::ls_iterations, 1e6, physics);
  read_option(keys, "noslip_iterations", &mjOption::noslip_iterations, 1e6, physics);
  read_option(keys, "ccd_iterations", &mjOption::ccd_iterations, 1e6, physics);
  read_option(keys, "disableflags", &mjOption::disableflags, (1 << mjNDISABLE) - 1, physics);
  read_option(keys, "integrator", &mjOption::integrator, +mjINT_IMPLICITFAST, physics);
  read_option(keys, "cone", &mjOption::cone, +mjCONE_ELLIPTIC, physics);
  read_option(keys, "jacobian", &mjOption::jacobian, +mjJAC_AUTO, physics);
  read_option(keys, "solver", &mjOption::solver, +mjSOL_NEWTON, physics);
  read_option(keys, "impratio", &mjOption::impratio, 1e9, physics);
  read_option(keys, "tolerance", &mjOption::tolerance, 1, physics);
  read_option(keys, "ls_tolerance", &mjOption::ls_tolerance, 1, physics);
  return physics;
}

ObservationConfig read_observation(KeyReader& keys) {
  const auto shows = [&](std::string_view block, bool fallback) {
    return keys.flag(env(fmt::format("enable_{}_observations", block)), fallback);
  };
  const std::string goal = env("goal_params.");
  return {.joint_positions = shows("joint_pos", true),
          .joint_velocities = shows("joint_vel", true),
          .muscle_channels = {shows("muscle_length", false), shows("muscle_velocity", false),
                              shows("muscle_force", false), shows("muscle_excitation", false),
                              shows("muscle_activation", false)},
          .touch = shows("touch_sensor", true),
          .site_positions = keys.flag(goal + "enable_mimic_site_rpos_observations", true),
          .lookahead = keys.count(goal + "n_step_lookahead", 1, 1, 1000),
          .stride = keys.count(goal + "n_step_stride", 1, 1, 1'000'000),
          .is_concise = keys.flag(goal + "use_concise_lookahead", false),
          .phase = keys.flag(goal + "enable_motion_phase", true),
          .history = keys.count("len_obs_history", 1, 1, 1000),
          .splits_goal = keys.flag("split_goal", false)};
}

RewardConfig read_reward(KeyReader& keys) {
  const std::string group = env("reward_params.");
  const auto term = [&](const std::string& name, double weight, double sharpness) {
    return RewardConfig::Term{keys.number(group + name + "_w_sum", weight),
                              keys.number(group + name + "_w_exp", sharpness)};
  };
  RewardConfig reward{.qpos = term("qpos", 0, 10),
                      .qvel = term("qvel", 0.2, 2),
                      .root_pos = term("root_pos", 0, 10),
                      .root_vel = term("root_vel", 0.2, 10),
                      .rpos = term("rpos", 0.5, 100),
                      .rquat = term("rquat", 0.3, 10),
                      .rvel = term("rvel", 0, 0.1),
                      .averages_exponentials = keys.flag(group + "use_mean_exp_reward", false),
                      .sites = keys.names(group + "sites_for_mimic", site_names(), "mimic site"),
                      .out_of_bounds = keys.number(group + "action_out_of_bounds_coeff", 0.01),
                      .action_rate = keys.number(group + "action_rate_coeff", 0),
                      .activation_energy = keys.number(group + "activation_energy_coeff", 0),
                      .joint_torque = keys.number(group + "joint_torque_coeff", 0),
                      .joint_acceleration = keys.number(group + "joint_acc_coeff", 0)};
  if (reward.sites.size() == 1) {
    keys.refuse(group + "sites_for_mimic",
                "the others are measured from the first site, so give at least two");
  }
  if (reward.sites.empty()) reward.sites = all_sites();
  return reward;
}

/// `type` and `parameters` are the groups that give each.
TerminationConfig read_termination(KeyReader& keys, const std::string& type,
                                   const std::string& parameters) {
  using enum TerminationConfig::Rule;
  constexpr std::array rules{relative_sites_and_root, relative_sites, absolute_sites, never};
  const std::string group = parameters + ".terminal_state_params.";
  TerminationConfig config{
      .rule = rules[keys.word(type + ".terminal_state_type",
                              {"MeanRelativeSiteDeviationWithRootTerminalStateHandler",
                               "MeanRelativeSiteDeviationTerminalStateHandler",
                               "MeanSiteDeviationTerminalStateHandler", "NoTerminalStateHandler"})],
      .checks_distances = keys.flag(group + "enable_site_check", true),
      .site_distance = keys.number(group + "mean_site_deviation_threshold", 0.3),
      .root_distance = keys.optional_number(group + "root_deviation_threshold").value_or(0.3),
      .root_angle = keys.optional_number(group + "root_orientation_threshold"),
      .sites = all_sites()};

  SiteList left_out = keys.names(group + "exclude_sites", site_names(), "mimic site");
  if (config.rule == relative_sites_and_root) left_out.clear();
  if (config.rule != absolute_sites) left_out.push_back(0);
  std::erase_if(config.sites, [&](std::size_t i) { return std::ranges::count(left_out, i) > 0; });
  if (config.sites.empty()) keys.refuse(group + "exclude_sites", "no site is left; exclude fewer");
  return config;
}

/// Its type, and its parameters as a whole, each replace training's.
TerminationConfig read_validation(KeyReader& keys) {
  const bool has_type = keys.has("validation.terminal_state_type");
  const bool has_parameters = has_type || keys.has("validation.terminal_state_params");
  if (!has_type) keys.keep_absent("validation.terminal_state_type");
  for (const std::string name :
       {"enable_site_check", "mean_site_deviation_threshold", "root_deviation_threshold",
        "root_orientation_threshold", "exclude_sites"}) {
    if (!has_parameters) keys.keep_absent("validation.terminal_state_params." + name);
  }
  return read_termination(keys, has_type ? "validation" : "env_params",
                          has_parameters ? "validation" : "env_params");
}

Start read_start(KeyReader& keys) {
  const bool is_random = keys.flag(env("th_params.random_start"), true);
  const bool draws_frame = keys.flag(env("th_params.start_from_random_step"), true);
  const std::vector<std::size_t> fixed = keys.counts(env("th_params.fixed_start_conf"), 2);
  if (!fixed.empty()) return {fixed[0], fixed[1]};
  if (!is_random) return {0, 0};
  return draws_frame ? Start{} : Start{.frame = 0};
}

}  // namespace

Config::Config(KeyReader& keys) {
  refuse_other_environments(keys);
  body = {!keys.flag(env("disable_fingers"), true),
          keys.flag("revision.corrected_muscle_paths", false)};
  physics = read_physics(keys);
  adds_actions = keys.word(env("control_params.apply_mode"), {"direct", "incremental"}) == 1;
  corrects_angular_velocity = keys.flag("revision.corrected_angular_velocity", false);
  observation = read_observation(keys);
  reward = read_reward(keys);
  termination = read_termination(keys, "env_params", "env_params");
  validation = read_validation(keys);
  horizon = keys.count(env("horizon"), 1000, 1, max_horizon);
  start = read_start(keys);
  clips = keys.path("clips");
  keys.refuse_others({"env_params", "revision", "validation.terminal_state_params"});
  if (clips.empty()) {
    keys.refuse("clips",
                "no motion is given; name an .npz file, or a folder of them, with --set "
                "clips=PATH (examples/myofullbody/clips has three)");
  }
}

std::filesystem::path saved_config_path(const Checkpoint& checkpoint) {
  return orbax::folder_above(checkpoint.location()) / "config/metadata";
}

bool has_saved_environment(const Checkpoint& checkpoint) {
  const std::filesystem::path config = saved_config_path(checkpoint);
  if (std::error_code absent; !std::filesystem::exists(config, absent)) return false;
  robot::LayeredKeys keys(config.string());
  keys.fall_back_on(config);
  return keys.find(env("env_name")).has_value();
}

}  // namespace motoric::sim::myo
