#pragma once

#include <algorithm>
#include <cmath>

#include "motoric/motoric.h"
#include "support/tree_file.h"

namespace motoric::test {

/// For the small families, which take 7 values and give 3.
inline constexpr std::string_view three_joints = R"(version: 1
control_period: 0.02
joints: {names: [hip, knee, ankle], default: [0.1, 0.9, -1.8], kp: [10, 20, 30], kd: [1, 2, 3]}
action: {type: position, scale: 0.5}
command: [0.25]
observation: [{term: joint_from_default}, {term: joint_velocity}, {term: command}]
safety: {ramp: 0, damping: [4, 5, 6]}
)";

/// A controller on a bench: its joints stay wherever they are put, and time is counted by hand.
struct BenchRobot {
  explicit BenchRobot(ControllerOptions options = {}, std::string_view family = "mlp_ppo")
      : tree(TreeFile::of_family(family)),
        policy(tree.save()),
        controller(policy, complete(options)) {
    const std::map<std::string, double> pose{{"hip", 0.1}, {"knee", 0.9}, {"ankle", -1.8}};
    for (std::size_t i = 0; i < position.size(); ++i) {
      const std::string& name = controller.joints()[i];
      position[i] = pose.contains(name) ? pose.at(name) : NAN;
    }
    std::ranges::fill(velocity, 0.0);
  }

  /// With these keys of the robot file changed.
  static ControllerOptions with(std::map<std::string, std::string> keys) {
    return {.policy = {.settings = std::move(keys)}};
  }

  ControllerOptions complete(ControllerOptions& options) {
    options.robot_file = folder.write("robot.yaml", three_joints);
    options.policy.on_note = [this](std::string_view note) { notes += note; };
    if (!options.log.empty()) options.log = folder.path() / options.log;
    return options;
  }

  const ControlStatus& step(double gap = 0.02) noexcept {
    now += gap;
    return controller.step(now, now);
  }

  /// The same after a move, so that the policy has something new to say.
  const ControlStatus& wiggle(double gap = 0.02) noexcept {
    for (std::size_t i = 0; i < velocity.size(); ++i) velocity[i] = std::sin(50 * now + i);
    return step(gap);
  }

  const JointTarget& target(std::size_t joint) const { return controller.targets()[joint]; }

  ScratchFolder folder;
  std::string notes;
  TreeFile tree;
  std::filesystem::path policy;
  Controller controller;
  std::span<double> position = controller.reading("joint_position");
  std::span<double> velocity = controller.reading("joint_velocity");
  double now = 1000;
};

}  // namespace motoric::test
