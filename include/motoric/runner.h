#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "motoric/policy.h"

namespace motoric {

/// How a call on a runner ended. Unless it is `ok`, no action was written and the state is as
/// before.
enum class [[nodiscard]] Status {
  ok,
  wrong_size,         ///< a buffer, size, row, snapshot or prompt does not fit
  unknown_name,       ///< there is no such axis, or no sensor for that prompt
  missing_input,      ///< the entry needs an input that it was never given
  non_finite_input,   ///< an input holds NaN or infinity, as one does that was taken but not filled
  invalid_mask,       ///< a mask holds more than 0 and 1, or has its padding first
  non_finite_output,  ///< the network overflowed on these inputs
  invalid_token,      ///< a token or an index is not a whole number within its range
  queue_full,         ///< an adapter has not yet learned from earlier samples, and drops this one
  learning_failed,    ///< an adapter has stopped learning, and its `wait` says why
};

/// A phrase for a log, in static storage.
MOTORIC_API const char* describe(Status status) noexcept;

struct RunnerOptions {
  /// The largest size of each named axis, such as {{"batch", 256}}; 1 for those left out.
  std::map<std::string, std::size_t> max_sizes;
  /// Threads that share each step, the caller's included. Results do not depend on their number.
  std::size_t threads = 1;
  /// Draws the noise inputs at each step, so that actions are sampled and not the mean.
  bool sample = false;
  std::uint64_t seed = 0;
};

/// A runner's recurrent state, and its place in the noise sequence.
class Snapshot {
 private:
  friend class Runner;
  std::vector<float> state_;
  std::uint64_t seed_ = 0;
  std::uint64_t draws_ = 0;
};

/// Steps a policy. It owns the scratch memory, the recurrent state and the noise source, so each
/// thread needs its own. Calls marked noexcept never allocate or lock, and never call the system
/// unless `threads` is above 1.
class MOTORIC_API Runner {
 public:
  /// Keeps the policy alive. Throws Error if the options do not fit it.
  explicit Runner(const Policy& policy, const RunnerOptions& options = {});
  Runner(Runner&&) noexcept;
  Runner& operator=(Runner&&) noexcept;
  ~Runner();

  /// Gives `observation` to the first input, which must be float32, steps, and copies the first
  /// output to `action`.
  Status step(std::span<const float> observation, std::span<float> action) noexcept;

  /// For entries with more inputs or outputs: fill `input`s, `step`, and read `output`s. A buffer
  /// stays in place for the runner's life, and an input keeps its values until they are written.
  /// These throw Error for an unknown name or the wrong type, and allocate nothing otherwise.
  std::span<float> input(std::string_view name);
  std::span<std::uint8_t> input_bytes(std::string_view name);  ///< for a uint8 input: an image
  std::span<const float> output(std::string_view name) const;
  Status step() noexcept;

  /// Runs on the last inputs and keeps nothing, which brings code and weights into the caches.
  /// After a sleep, a small policy's next step is then several times faster.
  void warm() noexcept;

  /// Sets the size of a named axis, from 1 to its maximum, at which it starts. Buffers are
  /// row-major at the present sizes, so afterwards take their spans again, and fill them anew.
  Status resize(std::string_view axis, std::size_t size) noexcept;

  /// Starts an episode: zeroes the recurrent state, of all rows or of one. The noise goes on.
  void reset() noexcept;
  Status reset(std::size_t row) noexcept;

  Snapshot snapshot() const;
  /// Overwrites a snapshot that this runner, or one like it, made earlier.
  Status snapshot(Snapshot& into) const noexcept;
  Status restore(const Snapshot& snapshot) noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric
