#pragma once

#include <optional>

#include "robot/camera_term.h"
#include "robot/robot_file.h"
#include "robot/safety.h"
#include "robot/signal.h"

namespace motoric::robot {

/// The most steps that a lag, a history or a delay may span.
inline constexpr std::size_t max_steps_kept = 1000;

/// Each list has a value for each joint, or is empty if the file leaves it out.
struct Joints {
  Names names;
  Values default_pose;
  Values kp;
  Values kd;

  std::size_t size() const { return names.size(); }
};

/// target = limits(origin + scale · clip(action)), where the origin is `offset`, or the previous
/// target for an increment. Each list has a value for each element of the action.
struct Action {
  enum class Type { position, increment, torque, control };

  Type type = Type::position;
  std::vector<std::size_t> joints;  ///< places in Joints
  Bounds clip;
  Values scale;
  Values offset;
  Bounds limits;
  Values initial;                      ///< the targets before the first action
  bool starts_where_measured = false;  ///< if so, those give way to the joints' first positions
  /// A target is reached by degrees over the period that follows it, and not at once.
  bool interpolates = false;

  std::size_t size() const { return joints.size(); }
  bool sets_positions() const { return type == Type::position || type == Type::increment; }
};

/// A clock with a hand for each leg. Phases are in cycles.
struct Gait {
  /// While the command's norm is at most `below`, every hand is held at `phase`.
  struct Standing {
    double below;
    double phase;
  };

  double frequency = 0;
  Values phases;       ///< at the start of an episode; empty if there is no clock
  double swing = 0.5;  ///< a foot should be in the air while its hand is below this
  std::optional<Standing> standing;
};

struct History {
  std::size_t length = 1;
  bool newest_first = true;
  bool starts_with_zeros = true;  ///< or else with copies of the first value
};

struct ObservationTerm {
  Signal signal;
  std::size_t lag = 0;
  History history;

  std::size_t size() const { return signal.size() * history.length; }
};

/// weight · measure(signal)
struct RewardTerm {
  enum class Measure { sum, square, abs, bell };
  enum class When { always, moving, standing, fallen };

  Signal signal;
  Measure measure = Measure::sum;
  double width = 1;  ///< of the bell
  double weight = 1;
  When when = When::always;
};

/// Tests of each element of a signal. Either list may be empty.
struct Condition {
  Signal signal;
  Values below;
  Values above;
};

/// What a robot file means, on a simulated robot and a real one alike.
struct Robot {
  std::string file;
  double control_period = 0;  ///< s
  Joints joints;
  Action action;
  Safety safety;
  Values command;  ///< zeros, if a simulation draws it
  Names prompts;   ///< an episode has one of them
  Names feet;
  Gait gait;
  double noise_level = 1;
  std::vector<ObservationTerm> observation;
  std::vector<CameraTerm> cameras;  ///< the terms of the observation that give images
  History observation_history;
  std::vector<ObservationTerm> critic_observation;
  std::vector<RewardTerm> reward;
  std::optional<double> reward_floor;
  std::vector<Condition> fall;
  std::vector<Condition> success;
  std::vector<Signal> expert;  ///< their sum is a scripted action
  /// Where the terms need the ground's height, in the base's YawFrame.
  std::vector<GroundPoint> ground_points;

  /// Of the terms side by side, before `observation_history` stacks them.
  std::size_t frame_size() const;
  std::size_t observation_size() const { return frame_size() * observation_history.length; }
  /// Of the observation, followed by the critic's extra terms.
  std::size_t width() const;
  /// A part for each term. What a history has stacked is one run of plain numbers.
  std::vector<ObservationPart> observation_parts() const;
  /// A name for each element of the observation. The steps of a history share one.
  Names element_names() const;
  /// For each joint, the target that asks for nothing: the default pose, or no effort.
  Values resting_targets() const;

  /// Throws, showing the sum term by term, unless a policy of these sizes fits. It may take the
  /// critic's terms as well.
  void check_policy(std::size_t input_size, std::size_t output_size) const;
};

/// Whether the norm of a command is at most `below`.
bool is_standing(std::span<const double> command, double below) noexcept;

/// Throws Error, with the line at fault, for a malformed file or a name that `inventory` lacks.
Robot read_robot(const RobotFile& file, const Inventory& inventory);
/// The same without the terms that judge or teach, which need what only a simulation knows.
Robot read_acting_robot(const RobotFile& file, const Inventory& inventory);

}  // namespace motoric::robot
