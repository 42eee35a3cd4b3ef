#include "train/ppo/rollout.h"

#include <algorithm>
#include <numeric>

namespace motoric::train::ppo {
namespace {

/// What a rollout keeps of each step, by name.
std::map<std::string, std::span<const float>> recorded(const optim::Routine& actor) {
  std::map<std::string, std::span<const float>> values{{"obs", actor.input("obs")}};
  if (!actor.input("reset").empty()) values["reset"] = actor.input("reset");
  for (const Port& output : actor.outputs()) {
    if (output.name != "control" && output.name != "next_hidden")
      values[output.name] = actor.output(output.name);
  }
  return values;
}

}  // namespace

Draws Draws::from(Random& random) {
  return {[&random](std::span<float> values, std::size_t first, std::size_t total) {
            random.fill_normal(values, first, total);
          },
          [&random](std::size_t count) {
            Indices order(count);
            std::iota(order.begin(), order.end(), 0);
            for (std::size_t left = count; left > 1; --left)
              std::swap(order[left - 1], order[random.bits() % left]);
            return order;
          }};
}

std::span<const float> Actor::act(std::span<const float> observations, const Draws* draws) {
  const std::span<float> seen = routine_.input("obs");
  const std::size_t size = seen.size() / envs();
  const std::size_t stride = observations.size() / envs();
  for (std::size_t n = 0; n < envs(); ++n)
    std::copy_n(&observations[n * stride], size, &seen[n * size]);
  if (draws != nullptr) {
    const std::size_t actions = routine_.input("noise").size() / envs();
    draws->fill_normal(routine_.input("noise"), envs_.first * actions, envs_.total * actions);
  } else {
    std::ranges::fill(routine_.input("noise"), 0.0F);
  }
  routine_.run();
  return routine_.output("control");
}

void Actor::advance(std::span<const sim::Outcome> outcomes) {
  if (routine_.input("hidden").empty()) return;
  std::ranges::copy(routine_.output("next_hidden"), routine_.input("hidden").begin());
  std::ranges::transform(outcomes, routine_.input("reset").begin(), &sim::Outcome::done);
}

void Actor::describe(optim::LiveTree& tree) const {
  for (const std::string name : {"hidden", "reset"}) {
    const std::span<float> values = routine_.input(name);
    if (!values.empty())
      tree.add(optim::path_of("actor/" + name), values, {envs(), values.size() / envs()});
  }
}

Rollout::Rollout(const Actor& actor, std::size_t steps) : steps_(steps), envs_(actor.envs()) {
  for (const auto& [name, values] : recorded(actor.routine()))
    add(name, steps + 1, values.size() / envs_);
  add("hidden", 1, actor.routine().input("hidden").size() / envs_);
  for (const char* name : {"reward", "done", "fallen"}) add(name, steps, 1);
}

void Rollout::add(const std::string& name, std::size_t steps, std::size_t width) {
  columns_.emplace(name, Column{width, kernels::Memory(element_count({steps, envs_, width}))});
}

std::span<float> Rollout::add_column(const std::string& name) {
  if (!columns_.contains(name)) add(name, steps_, 1);
  return column(name);
}

std::span<float> Rollout::column(const std::string& name, std::size_t first,
                                 std::size_t end) const {
  const auto& [width, values] = columns_.at(name);
  return {values.data() + first * envs_ * width, (end - first) * envs_ * width};
}

void Rollout::record(const optim::Routine& actor, std::size_t step) {
  for (const auto& [name, values] : recorded(actor))
    std::ranges::copy(values, column(name, step, step + 1).begin());
}

void Rollout::collect(Actor& actor, std::span<const float> observations, const Step& step,
                      const Draws& draws) {
  std::ranges::copy(actor.routine().input("hidden"), column("hidden", 0, 1).begin());
  for (std::size_t t = 0; t < steps_; ++t) {
    const std::span<const float> actions = actor.act(observations, &draws);
    record(actor.routine(), t);
    const std::span<const sim::Outcome> outcomes = step(actions);
    actor.advance(outcomes);
    std::ranges::transform(outcomes, column("reward", t, t + 1).begin(), &sim::Outcome::reward);
    std::ranges::transform(outcomes, column("done", t, t + 1).begin(), &sim::Outcome::done);
    std::ranges::transform(outcomes, column("fallen", t, t + 1).begin(), &sim::Outcome::fallen);
  }
  actor.act(observations, nullptr);
  record(actor.routine(), steps_);
}

void Rollout::gather(const std::string& name, const Deal& deal, std::span<float> out) const {
  if (out.empty()) return;
  const auto& [width, values] = columns_.at(name);
  deal(values.data(), width, out);
}

// δₜ = rₜ + γ·(1 − doneₜ)·Vₜ₊₁ − Vₜ,   Aₜ = δₜ + γ·λ·(1 − doneₜ)·Aₜ₊₁,   targetₜ = Aₜ + Vₜ
void estimate_advantages(Rollout& rollout, double gamma, double lambda) {
  const std::span<const float> reward = rollout.column("reward");
  const std::span<const float> done = rollout.column("done");
  const std::span<const float> value = rollout.column("value", 0, rollout.steps() + 1);
  const std::span<float> advantage = rollout.add_column("advantage");
  const std::span<float> target = rollout.add_column("target");
  for (std::size_t now = advantage.size(); now-- > 0;) {
    const std::size_t next = now + rollout.envs();
    const double future = value[next] + (next < advantage.size() ? lambda * advantage[next] : 0);
    advantage[now] =
        static_cast<float>(reward[now] + gamma * (1 - done[now]) * future - value[now]);
    target[now] = advantage[now] + value[now];
  }
}

}  // namespace motoric::train::ppo
