#pragma once

#include "motoric/chunk_source.h"
#include "motoric/runner.h"

namespace motoric {

struct SchedulerOptions {
  enum class WhenDry { hold, stop };

  /// The steps from one request to the next; if 0, half a chunk. A request goes sooner if the
  /// actions would not last otherwise.
  std::size_t execute = 0;
  /// The steps that an inference takes, until some have been measured.
  std::size_t delay = 1;
  /// Unless this is 0, a chunk that takes more steps is dropped: the world has moved on.
  std::size_t max_age = 0;
  /// A synchronous schedule, and any before its first chunk, stops only if an inference fails.
  WhenDry when_dry = WhenDry::hold;
  /// The action that holds the robot still, such as zero velocities. If empty, holding repeats the
  /// last action, which suits positions.
  std::vector<float> rest;
  /// For a simulation that can wait: `tick` itself infers, and keeps the chunk back for exactly
  /// `delay` steps, so that runs repeat. There is no thread.
  bool simulated = false;
};

/// What to do in one control step.
struct [[nodiscard]] Tick {
  enum class Kind {
    acting,   ///< a row of a chunk
    holding,  ///< there is none for this step
    waiting,  ///< nor has there been one in this episode, so the action is `rest`, which may be
              ///< empty
    stopped,  ///< there is no action, from now until a reset
  };

  Kind kind;
  std::span<const float> action;  ///< valid until the next call
};

/// Gives a robot one action at each control step, while a thread of its own asks a source for the
/// next chunk. No row is executed twice, out of order, or after other rows than it was planned for.
///
/// The calls marked noexcept are for one thread. They never allocate, lock or wait, and their only
/// system call wakes the other thread.
class MOTORIC_API Scheduler {
 public:
  /// Since the scheduler was made.
  struct Statistics {
    std::uint64_t ticks = 0;
    std::uint64_t holds = 0;     ///< ticks that were not `acting`
    std::uint64_t chunks = 0;    ///< that came
    std::uint64_t looks = 0;     ///< of those, the ones that read their observation
    std::uint64_t expired = 0;   ///< and the ones that came too late to be of use
    std::uint64_t failures = 0;  ///< requests that brought none
    std::size_t delay = 0;       ///< the steps that the next is expected to take
  };

  /// Throws Error if the options do not fit the source. The thread has no real-time priority, but
  /// it may run only where the caller may, so pin the control thread afterwards.
  explicit Scheduler(std::unique_ptr<ChunkSource> source, const SchedulerOptions& options = {});
  Scheduler(Scheduler&&) noexcept;
  Scheduler& operator=(Scheduler&&) noexcept;
  /// Asks the inference that is under way to stop, and waits for it.
  ~Scheduler();

  const ChunkShape& shape() const noexcept;
  /// As a runner's: they stay in place, and keep their values until they are written.
  std::span<float> input(std::string_view name);
  std::span<std::uint8_t> input_bytes(std::string_view name);
  /// Up to 16 KiB. A new one is sent as soon as the schedule allows a request.
  Status set_prompt(std::string_view prompt) noexcept;

  /// Whether the next `tick` reads the inputs. If not, there is no need to fill them.
  bool wants_observation() noexcept;
  Tick tick() noexcept;
  /// Starts an episode. A chunk that is still on its way is dropped.
  void reset() noexcept;

  Statistics statistics() const noexcept;
  /// Why the latest failure came about. Any thread may ask.
  std::string last_error() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric
