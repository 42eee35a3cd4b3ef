#include "sim/environments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "kernels/denormals.h"

namespace motoric::sim {
namespace {

using robot::StateExchange;

constexpr std::size_t clock_bytes = 3 * sizeof(std::uint64_t);

template <class Table>
auto row(Table&& table, std::size_t index, std::size_t width) {
  return std::span(table).subspan(index * width, width);
}

/// One step, or nothing if it diverged.
std::optional<robot::Score> try_step(Task& task, std::span<const float> action) {
  try {
    const robot::Score score = task.step(action);
    const bool is_finite = std::isfinite(static_cast<float>(score.reward)) &&
                           find_non_finite(task.observation()) == task.width();
    return is_finite ? std::optional(score) : std::nullopt;
  } catch (const Divergence&) {
    return std::nullopt;
  }
}

}  // namespace

/// Calls `work(task, index)` for each environment, and throws the first one's error, if any.
template <class Work>
void Environments::for_each(const Work& work) {
  const kernels::FlushDenormals as_the_workers_do;
  team_->for_each(count(), [&](std::size_t index, std::size_t thread) {
    try {
      work(*tasks_[thread], index);
    } catch (...) {
      errors_[index] = std::current_exception();
    }
  });
  const auto failed = std::ranges::find_if(errors_, [](const auto& e) { return e != nullptr; });
  if (failed == errors_.end()) return;
  const std::exception_ptr first = std::move(*failed);
  std::ranges::fill(errors_, nullptr);
  std::rethrow_exception(first);
}

Environments::Environments(const MakeTask& make, std::size_t count, std::uint64_t seed,
                           bool staggered, kernels::Team& team, std::size_t first)
    : team_(&team), tasks_(team.size()), outcomes_(count), errors_(count) {
  std::ranges::generate(tasks_, std::cref(make));
  tasks_.front()->check_exchangeable();
  StateExchange measure = StateExchange::measuring();
  tasks_.front()->exchange_state(measure);
  state_bytes_ = measure.size();
  states_.resize(count * state_bytes_);
  observations_.resize(count * width());

  Random seeds(seed, first);
  clocks_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) clocks_.push_back({Random(seeds.bits())});
  for_each([&](Task& task, std::size_t index) {
    restart(task, index);
    put_away(task, index);
  });
  if (!staggered) return;
  for (Clock& clock : clocks_)
    clock.steps_left = 1 + Random(~clock.seeds.seed()).bits() % episode_steps();
}

std::span<const Outcome> Environments::step(std::span<const float> actions,
                                            const std::function<bool(std::size_t)>& moves) {
  if (actions.size() != count() * action_size()) {
    fail("{} environments need {} numbers each for their actions, but were given {} in all",
         count(), action_size(), actions.size());
  }
  for_each([&](Task& task, std::size_t index) {
    outcomes_[index] = {};
    if (moves && !moves(index)) return;
    take_out(task, index);
    outcomes_[index] = advance(task, index, row(actions, index, action_size()));
    if (outcomes_[index].done) restart(task, index);
    put_away(task, index);
  });
  return outcomes_;
}

void Environments::look(std::size_t camera, std::span<float> images) {
  const std::size_t size = tasks_.front()->cameras()[camera].size();
  if (images.size() != count() * size) {
    fail("the images of {} environments have {} numbers each, but there is room for {} in all",
         count(), size, images.size());
  }
  for_each([&](Task& task, std::size_t index) {
    take_out(task, index);
    task.look(camera, row(images, index, size));
  });
}

void Environments::take_out(Task& task, std::size_t index) {
  StateExchange load = StateExchange::loading(row(states_, index, state_bytes_));
  task.exchange_state(load);
}

void Environments::restart(Task& task, std::size_t index) {
  task.reset(clocks_[index].seeds.bits());
  clocks_[index].steps_left = episode_steps();
  if (const std::size_t place = find_non_finite(task.observation()); place < width()) {
    fail("element {} of an episode's first observation is not finite; check that term's scale",
         place);
  }
}

Outcome Environments::advance(Task& task, std::size_t index, std::span<const float> action) {
  const std::optional<robot::Score> score = try_step(task, action);
  if (!score) return {.done = true, .fallen = true, .diverged = true};
  const bool done = --clocks_[index].steps_left == 0 || score->fallen || score->finished;
  return {.reward = static_cast<float>(score->reward),
          .done = done,
          .fallen = score->fallen,
          .succeeded = done ? score->succeeded : std::nullopt,
          .finished = score->finished};
}

void Environments::put_away(Task& task, std::size_t index) {
  StateExchange save = StateExchange::saving(row(states_, index, state_bytes_));
  task.exchange_state(save);
  std::ranges::copy(task.observation(), row(observations_, index, width()).begin());
}

Shape Environments::saved_shape() const {
  return {count(), clock_bytes + state_bytes_ + width() * sizeof(float)};
}

Array Environments::save() const {
  Array state(DType::uint8, saved_shape());
  for (std::size_t i = 0; i < count(); ++i) {
    const std::span<std::byte> to = row(state.bytes(), i, state.shape()[1]);
    StateExchange::saving(to)(Clock(clocks_[i]));
    const auto end = std::ranges::copy(row(states_, i, state_bytes_), to.begin() + clock_bytes).out;
    std::ranges::copy(std::as_bytes(row(observations_, i, width())), end);
  }
  return state;
}

void Environments::restore(const Array& state) {
  if (state.dtype() != DType::uint8 || state.shape() != saved_shape()) {
    fail(
        "the saved environments are {} {}, but these need uint8 {}; go on with the same number of "
        "environments, robot file and scene",
        dtype_name(state.dtype()), format_shape(state.shape()), format_shape(saved_shape()));
  }
  for (std::size_t i = 0; i < count(); ++i) {
    const std::span<const std::byte> from = row(state.bytes(), i, state.shape()[1]);
    StateExchange::loading(from)(clocks_[i]);
    std::ranges::copy(from.subspan(clock_bytes, state_bytes_),
                      row(states_, i, state_bytes_).begin());
    std::ranges::copy(from.subspan(clock_bytes + state_bytes_),
                      std::as_writable_bytes(row(observations_, i, width())).begin());
  }
}

}  // namespace motoric::sim
