// world_model_replay CHECKPOINT RECIPE.yaml IN.npz OUT.npz [KEY=VALUE]...
//
// Takes the world model's training steps on given batches, so that the Python tests can compare
// them with other implementations. IN holds the loss's inputs, as [step, window, …]. The results
// are "STEP/METRIC", "gradient/PATH" of the first step, and "after/PATH" for every leaf of floats.

#include <algorithm>

#include "models/world_model/world_model.h"
#include "replay_program.h"
#include "train/world_model/config.h"
#include "train/world_model/step.h"

namespace motoric::train::world_model {
namespace {

void replay(std::span<char*> words) {
  if (words.size() < 4) fail("usage: CHECKPOINT RECIPE.yaml IN.npz OUT.npz [KEY=VALUE]...");
  Overrides overrides;
  for (const std::string word : words.subspan(4))
    overrides[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  Recipe recipe(words[1], overrides);
  const Options options(recipe);
  const Checkpoint start = models::open_checkpoint(words[0], print_note);
  const Network network(start, options);
  kernels::Team team(2);
  Step step(network, revise_config(models::world_model::find_config(start), recipe, options, {}),
            options, team);

  const Arrays batches = read_floats(words[2]);

  Arrays results;
  Random random(0);
  for (std::size_t k = 0; k < batches.at("fut_acts").shape()[0]; ++k) {
    const auto fill = [&](std::size_t number, const Sample& sample) {
      for (const auto& [name, values] : batches) {
        const std::span<float> place = sample[name];
        std::ranges::copy(
            values.floats().subspan((k * options.batch_size + number) * place.size(), place.size()),
            place.begin());
      }
    };
    for (const auto& [name, value] : step(fill, random))
      results[fmt::format("{}/{}", k, name)] =
          Array::from_floats({}, std::array{static_cast<float>(value)});
    if (k == 0) keep(results, "gradient/", step.loss().gradient());
  }
  keep(results, "after/", network.trained());
  keep(results, "after/", network.others());
  OutputFile output(words[3]);
  write_npz(output, results);
}

}  // namespace
}  // namespace motoric::train::world_model

int main(int count, char** words) {
  return motoric::train::run_program("world_model_replay", motoric::train::world_model::replay,
                                     count, words);
}
