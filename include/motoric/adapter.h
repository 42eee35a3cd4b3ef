#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "motoric/runner.h"

namespace motoric {

struct AdapterOptions {
  /// If it names no entry, "relay" runs.
  PolicyOptions policy;
  RunnerOptions runner;

  double learning_rate = 1e-3;
  /// The weight, in the loss, of the sum of squares of the weights that change.
  double lora_l2 = 1e-4;
  std::size_t steps_per_sample = 8;
  std::size_t batch_size = 128;
  /// How many of the latest samples it learns from. Older ones are forgotten.
  std::size_t max_samples = 1024;
  /// How many samples may wait for the learning thread.
  std::size_t queue_size = 256;
  std::uint64_t seed = 0;
};

/// Runs a student of the family `distill`, while a thread of its own fits the student's estimate of
/// the physics to what the robot measures. Only the four LoRA kernels change, and the same samples
/// in the same order give the same weights, whenever they come.
///
/// The calls marked noexcept are for one thread, the one that steps the runner. They never
/// allocate, lock or call the system. The others may come from any thread, at the same time.
class MOTORIC_API Adapter {
 public:
  /// Of the weights that the runner has.
  struct Progress {
    std::uint64_t samples = 0;  ///< that they have learned from
    double error = 0;           ///< the mean square of physics − measured, on the latest batch
  };

  /// Opens a checkpoint as Policy::open does, and starts the thread. Throws Error.
  explicit Adapter(const std::filesystem::path& path, const AdapterOptions& options = {});
  Adapter(Adapter&&) noexcept;
  Adapter& operator=(Adapter&&) noexcept;
  /// Stops the thread, and drops the samples that still wait.
  ~Adapter();

  /// It lives as long as this, and starts with the checkpoint's weights.
  Runner& runner() noexcept;

  /// Copies one depth image, and the physics that were measured for it, in the units of the
  /// teacher's `privileged`. Unless the result is `ok`, the sample is dropped.
  Status offer(std::span<const float> depth, std::span<const float> measured) noexcept;
  /// Gives the runner the newest weights, if there are any that it lacks, and says whether there
  /// were. Its weights change in no other way.
  bool take_weights() noexcept;
  Progress progress() const noexcept;

  /// Returns once all that was offered before has been learned. Throws what stopped the learning,
  /// if anything has.
  void wait() const;
  /// Writes the checkpoint with the newest weights as a new Orbax folder. The other leaves are
  /// copied from the one that was opened, which must still be there. Throws Error.
  void save(const std::filesystem::path& folder) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric
