#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "core/array.h"
#include "kernels/team.h"
#include "sim/task.h"

namespace motoric::sim {

/// How one environment's step went.
struct Outcome {
  float reward = 0;
  bool done = false;  ///< by a fall, divergence, the task's own end or the time limit
  bool fallen = false;
  /// The physics failed, or gave a number that is not finite. It counts as a fall with no reward.
  bool diverged = false;
  std::optional<bool> succeeded;  ///< only where an episode ends, and the task defines success
  bool finished = false;          ///< the task came to its own end, which is no fall

  bool operator==(const Outcome&) const = default;
};

/// Many copies of a task, stepped across threads.
///
/// Each thread has one Task, and an environment is only a row of state that a Task loads, steps and
/// saves. So the results are the same for any number of threads, and across `save` and `restore`.
class Environments {
 public:
  using MakeTask = std::function<std::unique_ptr<Task>()>;

  /// With `staggered`, the first episodes get random shorter time limits, so that the copies do
  /// not all restart together. `team` must outlive this. They are the same as those from `first` on
  /// in a larger set.
  Environments(const MakeTask& make, std::size_t count, std::uint64_t seed, bool staggered,
               kernels::Team& team, std::size_t first = 0);

  std::size_t count() const { return clocks_.size(); }
  std::size_t action_size() const { return tasks_.front()->action_size(); }
  std::size_t episode_steps() const { return tasks_.front()->episode_steps(); }
  /// Of the policy's observation.
  std::size_t policy_size() const { return tasks_.front()->policy_size(); }
  /// Of that, followed by the critic's extra terms.
  std::size_t width() const { return tasks_.front()->width(); }

  /// [count, width], and always finite.
  std::span<const float> observations() const { return observations_; }
  /// Takes [count, action_size]. An environment that is done restarts at once, and shows the first
  /// observation of its new episode.
  /// If `moves` is given, those for which it is false stay as they are, with an empty outcome.
  std::span<const Outcome> step(std::span<const float> actions,
                                const std::function<bool(std::size_t index)>& moves = {});
  /// Until the time limit.
  std::uint64_t steps_left(std::size_t index) const { return clocks_[index].steps_left; }
  /// Fills [count, the image's size] with what one of the task's cameras sees.
  void look(std::size_t camera, std::span<float> images);

  /// A uint8 array with a row for each environment, which holds, little-endian:
  ///
  ///     uint64 × 2       the seed and the count of draws of the generator that seeds its episodes
  ///     uint64           the steps left in this episode
  ///     …                the task's state, as its `exchange_state` lists it
  ///     float32 × width  the observation
  Array save() const;
  /// Throws, and changes nothing, if `state` has another type or shape.
  void restore(const Array& state);

 private:
  struct Clock {
    Random seeds;
    std::uint64_t steps_left = 0;

    void exchange_state(robot::StateExchange& state) noexcept { state(seeds, steps_left); }
  };

  template <class Work>
  void for_each(const Work& work);
  void take_out(Task& task, std::size_t index);
  void restart(Task& task, std::size_t index);
  Outcome advance(Task& task, std::size_t index, std::span<const float> action);
  void put_away(Task& task, std::size_t index);
  Shape saved_shape() const;

  kernels::Team* team_;
  std::vector<std::unique_ptr<Task>> tasks_;  ///< one for each thread
  std::size_t state_bytes_ = 0;
  std::vector<Clock> clocks_;
  std::vector<std::byte> states_;
  std::vector<float> observations_;
  std::vector<Outcome> outcomes_;
  std::vector<std::exception_ptr> errors_;
};

}  // namespace motoric::sim
