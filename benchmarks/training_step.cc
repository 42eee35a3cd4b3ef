// PPO's step on one minibatch: the loss, its gradient and the optimiser. For each line of standard
// input it takes a step, and prints the loss and the seconds. A line that is not empty names an
// .npz file, which then gets the weights.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>

#include "checkpoint/npz.h"
#include "core/text.h"
#include "train/ppo/musclemimic/algorithm.h"

namespace {

using namespace motoric;

void fill_inputs(optim::Routine& loss, const NpzReader& minibatch) {
  for (const Port& port : loss.inputs()) {
    const Array given = minibatch.read(port.name);
    const std::span<float> input = loss.input(port.name);
    if (given.floats().size() != input.size()) {
      fail("the minibatch's {} has {} values, and the recipe asks for {}", port.name,
           given.floats().size(), input.size());
    }
    std::ranges::copy(given.floats(), input.begin());
  }
}

void save(const optim::Variables& weights, const std::filesystem::path& path) {
  std::map<std::string, Array> arrays;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Leaf& leaf = weights.leaves()[i];
    Array& array = arrays[join_path(leaf.path)] = Array(DType::float32, leaf.shape);
    std::ranges::copy(weights[i], array.floats().begin());
  }
  OutputFile file(path);
  write_npz(file, arrays);
}

}  // namespace

int main(int argc, char** argv) try {
  using Clock = std::chrono::steady_clock;
  const std::size_t threads = argc == 5 ? parse_digits(argv[4]).value_or(0) : 0;
  if (threads == 0) fail("usage: training_step CHECKPOINT RECIPE.yaml MINIBATCH.npz THREADS");

  train::Recipe recipe(argv[2], {});
  kernels::Team team(threads);
  const train::Context context{
      .recipe = recipe,
      .family = recipe.word("family", std::nullopt, {"mlp_ppo", "residual_ppo", "recurrent_ppo"}),
      .updates = 1,
      .start = models::open_checkpoint(argv[1], print_note),
      .team = team};
  train::ppo::musclemimic::Algorithm ppo(context, {.check = [](std::size_t, std::size_t) {}});
  fill_inputs(ppo.loss(), NpzReader(argv[3]));

  for (std::string line; std::getline(std::cin, line);) {
    const Clock::time_point start = Clock::now();
    ppo.loss().run();
    if (!ppo.descend().was_taken) fail("the gradient is not finite, so the step was skipped");
    const std::chrono::duration<double> seconds = Clock::now() - start;
    if (!line.empty()) save(ppo.weights(), line);
    std::cout << fmt::format(R"({{"seconds": {}, "loss": {}}})", seconds.count(),
                             ppo.loss().output("loss/total")[0])
              << '\n'
              << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "training_step: %s\n", error.what());
  return 1;
}
