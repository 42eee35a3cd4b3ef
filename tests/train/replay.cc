// train_replay CHECKPOINT IN.npz OUT [KEY=VALUE]...
//
// Trains from a checkpoint on recorded data, with no task, so that the Python tests can compare it
// with other implementations. The keys are a recipe's. OUT gets `results.npz` and the new step.
//
// Minibatches: IN holds each input of the loss, with an axis of steps in front. The results are
// "STEP/NAME" for each of the loss's outputs and the optimiser's, "STEP/gradient/PATH" and
// "STEP/weight/PATH".
//
// An update: IN holds `obs` [T + 1, N, …], `reward`, `done` and `fallen` [T, N], a `permutation`
// for each epoch, and all the `noise` in the order of its use. The results are the metrics and
// some of the rollout's columns.
//
// The family distill: with `depth` in IN, minibatches of the student. Else IN holds the columns of
// one rollout, from which the teacher learns `updates` times. No step is saved.

#include <algorithm>
#include <cstdio>
#include <utility>

#include "checkpoint/npz.h"
#include "train/distill/student_step.h"
#include "train/distill/teacher.h"
#include "train/ppo/brax/algorithm.h"
#include "train/ppo/musclemimic/algorithm.h"

namespace motoric::train::ppo {
namespace {

using Arrays = std::map<std::string, Array>;

/// Hands out an array's values from the front.
class Tape {
 public:
  Tape(const NpzReader& file, const std::string& name)
      : name_(name), values_(to_float32(file.read(name))) {}

  std::span<const float> next(std::size_t count) {
    if (used_ + count > values_.size()) fail("'{}' is too short", name_);
    return values_.floats().subspan(std::exchange(used_, used_ + count), count);
  }
  void fill(std::span<float> out) { std::ranges::copy(next(out.size()), out.begin()); }
  bool is_spent() const { return used_ == values_.size(); }

 private:
  std::string name_;
  Array values_;
  std::size_t used_ = 0;
};

Array scalar(double value) {
  const auto narrow = static_cast<float>(value);
  return Array::from_floats({}, {&narrow, 1});
}

void keep(Arrays& results, const std::string& prefix, const optim::Variables& variables) {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Leaf& leaf = variables.leaves()[i];
    results[prefix + join_path(leaf.path)] = Array::from_floats(leaf.shape, variables[i]);
  }
}

Arrays replay_minibatches(Descent& descent, const NpzReader& file) {
  optim::Routine& loss = descent.loss();
  std::map<std::string, Tape> tapes;
  for (const Port& input : loss.inputs()) tapes.try_emplace(input.name, file, input.name);

  Arrays results;
  for (std::size_t step = 0; !tapes.begin()->second.is_spent(); ++step) {
    for (auto& [name, tape] : tapes) tape.fill(loss.input(name));
    loss.run();
    const std::string prefix = fmt::format("{}/", step);
    for (const Port& output : loss.outputs())
      results[prefix + output.name] = scalar(loss.output(output.name)[0]);
    keep(results, prefix + "gradient/", descent.gradient());

    const optim::Optimizer::Step taken = descent.descend();
    results[prefix + "optimizer/gradient_norm"] = scalar(taken.gradient_norm);
    results[prefix + "optimizer/rate"] = scalar(taken.rate);
    results[prefix + "optimizer/skipped_steps"] = scalar(taken.was_taken ? 0 : 1);
    keep(results, prefix + "weight/", descent.weights());
  }
  return results;
}

Arrays replay_update(Ppo& ppo, const NpzReader& file, std::size_t width) {
  Tape obs(file, "obs");
  Tape reward(file, "reward");
  Tape done(file, "done");
  Tape fallen(file, "fallen");
  Tape noise(file, "noise");
  Tape permutation(file, "permutation");
  const Draws draws{[&](std::span<float> values, std::size_t, std::size_t) { noise.fill(values); },
                    [&](std::size_t count) {
                      const std::span<const float> order = permutation.next(count);
                      return Indices(order.begin(), order.end());
                    }};

  const std::size_t envs = ppo.plan().envs;
  std::vector<float> observations(envs * width);
  std::vector<sim::Outcome> outcomes(envs);
  const auto step = [&](std::span<const float>) -> std::span<const sim::Outcome> {
    obs.fill(observations);
    for (sim::Outcome& outcome : outcomes)
      outcome = {reward.next(1)[0], done.next(1)[0] != 0, fallen.next(1)[0] != 0};
    return outcomes;
  };
  Actor actor = ppo.make_actor(envs);
  Rollout rollout(actor, ppo.plan().steps);
  obs.fill(observations);
  rollout.collect(actor, observations, step, draws);

  Arrays results;
  for (const auto& [name, value] : ppo.learn(rollout, draws)) results[name] = scalar(value);
  if (!obs.is_spent() || !noise.is_spent() || !permutation.is_spent())
    fail("the update left some of the recording unused");

  const auto keep_column = [&](const std::string& name, std::size_t steps) {
    const std::span<const float> values = rollout.column(name, 0, steps);
    results[name] = Array::from_floats({steps, envs, values.size() / steps / envs}, values);
  };
  for (const char* name : {"action", "log_prob", "reward"}) keep_column(name, rollout.steps());
  if (const auto* algorithm = dynamic_cast<const musclemimic::Algorithm*>(&ppo)) {
    for (const char* name : {"advantage", "target"}) keep_column(name, rollout.steps());
    keep_column("value", rollout.steps() + 1);
    results["returns/mean"] = scalar(algorithm->return_moments().mean[0]);
    results["returns/variance"] = scalar(algorithm->return_moments().variance[0]);
    results["returns/count"] = scalar(algorithm->return_moments().count);
  }
  return results;
}

Arrays replay_student(const Context& context, const NpzReader& file) {
  const Shape depth = file.read("depth").shape();
  distill::StudentStep::Settings settings{depth[1], file.read("actions").shape()[2], depth[2],
                                          depth[3]};
  settings.read(context.recipe, 1);
  context.recipe.finish();
  const optim::Variables weights = distill::load_network(*context.start, "student");
  distill::StudentStep step(weights, settings, context.team);
  return replay_minibatches(step, file);
}

Arrays replay_teacher(const Context& context, const models::Entry& entry, const NpzReader& file) {
  distill::Teacher teacher(context,
                           {entry.inputs[0].shape.back().size, file.read("obs").shape().back(),
                            entry.outputs[0].shape.back().size});
  const std::size_t envs = teacher.plan().envs;
  Rollout rollout(teacher.make_actor(envs), teacher.plan().steps);
  for (const char* name : {"obs", "action", "log_prob", "reward", "done"})
    Tape(file, name).fill(rollout.column(name));
  Tape(file, "value").fill(rollout.column("value", 0, rollout.steps() + 1));

  Arrays results;
  Random random(0);
  for (std::size_t update = 0; update < teacher.plan().updates; ++update) {
    const std::string prefix = fmt::format("{}/", update);
    for (const auto& [name, value] : teacher.learn(rollout, Draws::from(random)))
      results[prefix + name] = scalar(value);
    keep(results, prefix + "gradient/", teacher.descent().gradient());
    keep(results, prefix + "weight/", teacher.descent().weights());
  }
  for (const char* name : {"advantage", "target"})
    results[name] = Array::from_floats({rollout.steps(), envs}, rollout.column(name));
  return results;
}

void write_results(const std::filesystem::path& out, const Arrays& results) {
  OutputFile output(out / "results.npz");
  write_npz(output, results);
}

void replay(std::span<char*> words) {
  if (words.size() < 3) fail("usage: CHECKPOINT IN.npz OUT [KEY=VALUE]...");
  Overrides overrides;
  for (const std::string word : words.subspan(3))
    overrides[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  Recipe recipe({}, overrides);
  kernels::Team team(2);
  const Checkpoint start = models::open_checkpoint(words[0], print_note);
  const models::Model model = models::describe(start, {}).value();
  const Context context{.recipe = recipe,
                        .family = std::string(model.family),
                        .updates = recipe.optional_count("updates", 1, max_timesteps),
                        .start = start,
                        .team = team};

  const NpzReader file(words[1]);
  const std::filesystem::path out = words[2];
  if (context.family == "distill") {
    return write_results(out, std::ranges::count(file.names(), "depth") > 0
                                  ? replay_student(context, file)
                                  : replay_teacher(context, model.entry("teacher"), file));
  }
  const models::Entry& act = model.entry("act");
  const Spaces spaces{act.inputs[0].shape.back().size, file.read("obs").shape().back(),
                      act.outputs[0].shape.back().size, [](std::size_t, std::size_t) {}};
  std::unique_ptr<Ppo> ppo;
  if (context.family == "brax_ppo") {
    ppo = std::make_unique<brax::Algorithm>(context, spaces);
  } else {
    ppo = std::make_unique<musclemimic::Algorithm>(context, spaces);
  }
  const Arrays results = std::ranges::count(file.names(), "permutation") > 0
                             ? replay_update(*ppo, file, spaces.width)
                             : replay_minibatches(ppo->descent(), file);

  Snapshot snapshot = ppo->snapshot();
  save_step(out, snapshot.step, std::move(snapshot.contents));
  write_results(out, results);
}

}  // namespace
}  // namespace motoric::train::ppo

int main(int count, char** words) try {
  motoric::train::ppo::replay({words + 1, words + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "train_replay: %s\n", error.what());
  return 1;
}
