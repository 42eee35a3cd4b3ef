// pi05_replay CHECKPOINT RECIPE.yaml IN.npz OUT.npz
//
// Takes the steps of a recipe's first stage on given batches, so that the Python tests can compare
// them with other implementations. CHECKPOINT is a bundle, or a module alone, which leaves the flow
// loss out. IN holds the loss's inputs as [step, sample, …], and may have `images_future` for
// `hidden_future`. The results are "STEP/METRIC", "gradient/PATH" of the first step, and
// "after/PATH" for the weights that are trained.

#include <algorithm>

#include "models/model.h"
#include "replay_program.h"
#include "train/pi05/step.h"

namespace motoric::train::pi05 {
namespace {

Setup read_setup(Recipe& recipe, const Arrays& batches, const std::optional<Origin>& policy) {
  const auto size = [&](const char* name, std::size_t axis) {
    return batches.contains(name) ? batches.at(name).shape().at(axis) : 0;
  };
  const auto heads = [&](const char* name) { return recipe.count(name, 1, 1, 1024); };
  Setup setup{.batch_size = batches.begin()->second.shape()[1],
              .views = size("images", 2),
              .prompt_length = size("tokens", 2),
              .horizon = size("actions", 2),
              .state_size = size("proprio", 2),
              .action_size = size("action_prefix", 3),
              .max_delay = size("action_prefix", 2),
              .hidden = {size("hidden", 2), size("hidden", 3)},
              .reducer_heads = heads("num_reducer_heads"),
              .predictor = {heads("transformer_num_heads"), heads("num_future_heads"), -20, 20},
              .shares_block = recipe.flag("prefix_sees_condition", true)};
  if (!policy) return setup;
  nn::Weights weights(policy->tree);
  setup.measure(weights.root() / "params" / "pi0");
  return setup;
}

/// An input NAME is taken from NAME + `ending`, if there is such an array.
Fill filler(const Arrays& batches, std::size_t first, const std::string& ending) {
  return [&batches, first, ending](std::size_t number, const Sample& sample) {
    for (const auto& [name, own] : batches) {
      const Array& values = batches.contains(name + ending) ? batches.at(name + ending) : own;
      const std::span<float> place = sample[name];
      std::ranges::copy(values.floats().subspan((first + number) * place.size(), place.size()),
                        place.begin());
    }
  };
}

void replay(std::span<char*> words) {
  if (words.size() != 4) fail("usage: CHECKPOINT RECIPE.yaml IN.npz OUT.npz");
  const Checkpoint start = models::open_checkpoint(words[0], print_note);
  Recipe recipe(words[1], {});
  Arrays batches = read_floats(words[2]);

  std::optional<Origin> policy;
  std::vector<Stage> stages = read_stages(recipe);
  if (start.leaves()[0].path[1].name == "pi0") {
    policy = {start, "params/pi0"};
  } else {
    stages[0].kind.flow = StageKind::Flow::none;
  }
  const Setup setup = read_setup(recipe, batches, policy);
  kernels::Team team(2);
  Network network(policy, Origin{start, policy ? "params/wm" : "params"}, stages);
  network.load(0, team);
  Step step(network, stages[0], setup, team);

  const std::size_t steps = batches.begin()->second.shape()[0];
  if (batches.contains("images_future")) {
    Array future(DType::float32, {steps, setup.batch_size, element_count(setup.hidden)});
    step.hidden_states()(steps * setup.batch_size, filler(batches, 0, "_future"),
                         [&](std::size_t number, const Sample& sample) {
                           const std::span<const float> hidden = sample.output("hidden");
                           std::ranges::copy(hidden, &future.floats()[number * hidden.size()]);
                         });
    batches["hidden_future"] = std::move(future);
  }

  Arrays results;
  for (std::size_t k = 0; k < steps; ++k) {
    for (const auto& [name, value] : step(filler(batches, k * setup.batch_size, "")))
      results[fmt::format("{}/{}", k, name)] =
          Array::from_floats({}, std::array{static_cast<float>(value)});
    if (k == 0) keep(results, "gradient/", step.loss().gradient());
  }
  step.keep();
  keep(results, "after/", network.held());
  OutputFile output(words[3]);
  write_npz(output, results);
}

}  // namespace
}  // namespace motoric::train::pi05

int main(int count, char** words) {
  return motoric::train::run_program("pi05_replay", motoric::train::pi05::replay, count, words);
}
