#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "motoric/runner.h"

namespace motoric {

enum class Mode {
  damping,   ///< the joints only resist motion. It begins so, and `stop` returns here
  ramping,   ///< on the way to the default pose
  standing,  ///< holding that pose
  running,   ///< the policy acts
  fallback,  ///< damping after a fault, until `clear`
};

enum class Fault {
  none,
  invalid_reading,  ///< NaN or infinity, one that was never written, or no unit quaternion
  stale_reading,
  invalid_time,  ///< not finite, earlier than at the last call, or the same for 100 calls
  missed_deadline,
  position,  ///< a joint is beyond its limits
  velocity,
  tilt,
  unfamiliar,  ///< only if the robot file asks to stop for it
  policy,      ///< it gave no action
};

/// Words for a log, in static storage.
MOTORIC_API const char* describe(Mode mode) noexcept;
MOTORIC_API const char* describe(Fault fault) noexcept;

/// torque = kp·(position − q) − kd·q̇ + effort
struct JointTarget {
  double position = 0;
  double kp = 0;
  double kd = 0;
  double effort = 0;  ///< under an action of type `control`, the actuator's own signal
};

/// Its texts live as long as the controller.
struct ControlStatus {
  Mode mode = Mode::damping;
  /// What caused the fallback. While damping: what would, if the robot were started now.
  Fault fault = Fault::none;
  const char* culprit = "";  ///< the joint, reading or cause at fault

  bool acted = false;                ///< the policy gave an action in this call
  bool is_holding = false;           ///< a scheduled one had none for its latest step
  bool is_position_limited = false;  ///< its latest targets were cut to their limits
  bool is_rate_limited = false;
  /// The channels of the observation that stay far from what the policy saw in training, such as
  /// "joint_from_default[FL_knee]". The one that left first comes first.
  std::span<const char* const> unfamiliar;

  std::uint64_t missed_steps = 0;  ///< of the policy, for want of a call in time
  std::uint64_t policy = 0;        ///< the one in use: 0, or what `swap` returned
  std::uint64_t dropped = 0;       ///< messages that the log could not take
};

struct ControllerOptions {
  /// If empty, the one that the checkpoint carries.
  std::filesystem::path robot_file;
  /// `settings` are as `motoric sim --set` takes them: keys of the robot file, or else the
  /// policy's.
  PolicyOptions policy;

  /// The hardware's joints in its own order, which readings and targets then follow. Any that the
  /// robot file does not list are damped. If empty, the file's.
  std::vector<std::string> joints;
  /// The hardware's sensors, with their sizes. Those that no term reads are only logged.
  std::map<std::string, std::size_t> sensors;

  /// A new MCAP file to record into, or empty.
  std::filesystem::path log;

  std::size_t threads = 1;
  bool sample = false;
  std::uint64_t seed = 0;
  std::string api_key;  ///< for a server
};

/// Turns a robot's readings into targets for its joints, by a policy and its robot file, and keeps
/// them safe. `motoric sim` runs the same code.
///
/// One thread writes the readings and calls `step`. Calls marked noexcept never allocate, lock or
/// call the system, except to wake the threads that `threads` or a `schedule` ask for.
class MOTORIC_API Controller {
 public:
  /// Something that must be written before a step.
  struct Need {
    enum class Kind { reading, sensor, image };

    Kind kind;
    std::string name;
    std::size_t size;
  };

  /// Opens a checkpoint, or under a `schedule` a server at "ws://HOST:PORT". Throws Error.
  explicit Controller(const std::filesystem::path& policy, const ControllerOptions& options = {});
  Controller(Controller&&) noexcept;
  Controller& operator=(Controller&&) noexcept;
  ~Controller();

  /// The time between two of the policy's actions, in seconds. Call `step` at least that often.
  double period() const noexcept;
  const std::vector<std::string>& joints() const noexcept;
  const std::vector<Need>& needs() const noexcept;
  /// Where "ground_height" is wanted: forward and leftward of the base, in a level frame.
  const std::vector<std::array<double, 2>>& ground_points() const noexcept;

  /// Buffers that stay in place and keep their values. They begin as NaN, so one that is needed and
  /// forgotten is a fault. These throw Error for an unknown name.
  std::span<double> reading(std::string_view name);  ///< "joint_position", "base_orientation", ...
  std::span<double> sensor(std::string_view name);
  std::span<float> image(std::string_view name);  ///< metres, or red, green and blue up to 255
  /// It begins as the file's, or as zeros if that gives ranges.
  std::span<double> command() noexcept;
  /// It begins as the file's first. Gives `wrong_size` above 16 KiB, and `unknown_name` if a
  /// `prompted_sensor` has no sensor for it.
  Status set_prompt(std::string_view prompt) noexcept;

  /// `now` is in seconds, on any steady clock, and `measured` is when the oldest of the readings
  /// was taken. The policy runs if its time has come. Whatever the status, send `targets`
  /// afterwards.
  const ControlStatus& step(double now, double measured) noexcept;
  /// One for each joint, always finite and within the limits.
  std::span<const JointTarget> targets() const noexcept;

  /// Whether a step at that time would run the policy.
  bool is_due(double time) const noexcept;
  /// As Runner::warm.
  void warm() noexcept;

  // These take effect at the next step. Any thread may call them, and so may a signal handler.
  void stand() noexcept;  ///< ramps to the default pose, and holds it
  void start() noexcept;  ///< the same, and then runs the policy from a fresh state
  void stop() noexcept;
  /// Leaves the fallback for damping, as nothing else does.
  void clear() noexcept;

  /// For another thread than the one that steps. Loads a policy, tries it, and leaves it for the
  /// next step to take. Returns its number. Throws Error if it does not fit, and nothing changes.
  std::uint64_t swap(const std::filesystem::path& policy, const PolicyOptions& options);
  /// The same, with the entry and the settings of the first policy.
  std::uint64_t swap(const std::filesystem::path& policy);

  /// Completes the log, as the destructor would, but throws Error if it could not all be written.
  /// Not while a step or a swap is under way.
  void close_log();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric
