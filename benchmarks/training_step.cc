// A learner's step on one minibatch: the loss, its gradient and the optimiser. For each line of
// standard input it takes a step, and prints the loss and the seconds. A line that is not empty
// names an .npz file, which then gets the weights, and the factors that dropout drew.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>

#include "checkpoint/npz.h"
#include "core/text.h"
#include "train/distill/networks.h"
#include "train/distill/student_step.h"
#include "train/ppo/musclemimic/algorithm.h"
#include "train/world_model/step.h"

namespace {

using namespace motoric;
using Arrays = std::map<std::string, Array>;

/// Copies one of so many equal parts of an array.
void fill(std::span<float> input, const Arrays::value_type& given, std::size_t part = 0,
          std::size_t parts = 1) {
  const std::span<const float> values = given.second.floats();
  if (values.size() != parts * input.size()) {
    fail("the minibatch's {} has {} values, and the recipe asks for {}", given.first, values.size(),
         parts * input.size());
  }
  std::ranges::copy(values.subspan(part * input.size(), input.size()), input.begin());
}

void save(const optim::Variables& weights, const optim::Routine& loss,
          const std::filesystem::path& path) {
  Arrays arrays;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Leaf& leaf = weights.leaves()[i];
    arrays[join_path(leaf.path)] = Array::from_floats(leaf.shape, weights[i]);
  }
  for (const Port& port : loss.inputs()) {
    if (!port.name.starts_with("dropout/")) continue;
    arrays[port.name] =
        Array::from_floats({port.shape[0].size, port.shape[1].size}, loss.input(port.name));
  }
  OutputFile file(path);
  write_npz(file, arrays);
}

/// `step` gives the loss.
void serve(const optim::Variables& weights, const optim::Routine& loss,
           const std::function<double()>& step) {
  using Clock = std::chrono::steady_clock;
  for (std::string line; std::getline(std::cin, line);) {
    const Clock::time_point start = Clock::now();
    const double value = step();
    const std::chrono::duration<double> seconds = Clock::now() - start;
    if (!line.empty()) save(weights, loss, line);
    std::cout << fmt::format(R"({{"seconds": {}, "loss": {}}})", seconds.count(), value) << '\n'
              << std::flush;
  }
}

void require_taken(bool was_taken) {
  if (!was_taken) fail("the gradient is not finite, so the step was skipped");
}

void serve_ppo(const train::Context& context, const Arrays& minibatch) {
  train::ppo::musclemimic::Algorithm ppo(context, {.check = [](std::size_t, std::size_t) {}});
  for (const auto& given : minibatch) fill(ppo.loss().input(given.first), given);
  serve(ppo.weights(), ppo.loss(), [&] {
    ppo.loss().run();
    require_taken(ppo.descend().was_taken);
    return ppo.loss().output("loss/total")[0];
  });
}

void serve_student(const train::Context& context, const Arrays& minibatch) {
  const optim::Variables weights = train::distill::load_network(*context.start, "student");
  const Shape& depth = minibatch.at("depth").shape();
  train::distill::StudentStep step(weights,
                                   {.batch_size = depth.at(0),
                                    .chunk_size = minibatch.at("actions").shape().at(1),
                                    .image_rows = depth.at(1),
                                    .image_columns = depth.at(2)},
                                   context.team);
  for (const auto& given : minibatch) fill(step.loss().input(given.first), given);
  serve(weights, step.loss(), [&] {
    require_taken(step().was_taken);
    return step.loss().output("loss/total")[0];
  });
}

void serve_world_model(const train::Context& context, const std::filesystem::path& run,
                       const Arrays& minibatch) {
  namespace wm = train::world_model;
  const wm::Options options(context.recipe);
  const wm::Network network(*context.start, options);
  wm::Step step(network, models::SavedConfig::from_yaml(run / "model_config.yaml"), options,
                context.team);
  const train::Fill fill_window = [&](std::size_t number, const train::Sample& sample) {
    for (const auto& given : minibatch)
      fill(sample[given.first], given, number, options.batch_size);
  };
  Random random(0);
  serve(network.trained(), step.loss().routine(), [&] {
    const train::Metrics metrics = step(fill_window, random);
    const auto find = [&](std::string_view name) {
      return std::ranges::find(metrics, name, &train::Metric::name)->value;
    };
    require_taken(find("optimizer/skipped_steps") == 0);
    return find("loss/total");
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::size_t threads = argc == 5 ? parse_digits(argv[4]).value_or(0) : 0;
  if (threads == 0) fail("usage: training_step CHECKPOINT RECIPE.yaml MINIBATCH.npz THREADS");

  train::Recipe recipe(argv[2], {});
  kernels::Team team(threads);
  const train::Context context{
      .recipe = recipe,
      .family = recipe.word("family", std::nullopt,
                            {"mlp_ppo", "residual_ppo", "recurrent_ppo", "distill", "world_model"}),
      .updates = 1,
      .start = models::open_checkpoint(argv[1], print_note),
      .team = team};
  const NpzReader reader(argv[3]);
  Arrays minibatch;
  for (const std::string& name : reader.names()) minibatch[name] = reader.read(name);

  if (context.family == "distill") {
    serve_student(context, minibatch);
  } else if (context.family == "world_model") {
    serve_world_model(context, argv[1], minibatch);
  } else {
    serve_ppo(context, minibatch);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "training_step: %s\n", error.what());
  return 1;
}
