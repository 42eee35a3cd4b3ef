#include <nlohmann/json.hpp>

#include <memory>

#include "cli/command.h"
#include "core/text.h"
#include "train/train.h"

namespace motoric::cli {
namespace {

struct TrainArguments {
  train::Request request;
  std::string scene;
  std::uint64_t threads = 0;
  bool json = false;
};

void print_result(const train::Request& request, const train::Result& result) {
  fmt::print("\n{}\n", result.chart);
  if (result.steps_per_second > 0) {
    fmt::print("{} {} of {} updates, {} steps; this took {}, at {} steps a second\n",
               result.update < result.updates ? "Stopped after" : "Finished", result.update,
               result.updates, format_count(result.steps), format_seconds(result.seconds),
               format_count(static_cast<std::uint64_t>(result.steps_per_second)));
  }
  const std::string out = printable(request.out);
  fmt::print("The policy is in {}, beside metrics.csv and curve.svg\n",
             printable(result.checkpoint.string()));
  fmt::print("{}\n", result.update < result.updates
                         ? "The same command goes on from there"
                         : fmt::format("To watch it: motoric sim {}{} --video film.gif", out,
                                       result.entry.empty() ? "" : " --entry " + result.entry));
}

void run_train(TrainArguments& arguments) {
  if (!arguments.scene.empty())
    arguments.request.overrides["scene"] =
        Json(arguments.scene).dump(-1, ' ', false, Json::error_handler_t::replace);
  arguments.request.threads = arguments.threads;
  const std::optional<train::Result> outcome = train::train(arguments.request);
  if (!outcome) return;
  const train::Result& result = *outcome;
  if (!arguments.json) return print_result(arguments.request, result);

  auto evaluation = nlohmann::ordered_json::object();
  for (const auto& [name, value] : result.evaluation) evaluation[name] = value;
  print_json({{"family", result.family},
              {"finished", result.update >= result.updates},
              {"update", result.update},
              {"updates", result.updates},
              {"steps", result.steps},
              {"seconds", result.seconds},
              {"steps_per_second", result.steps_per_second},
              {"checkpoint", result.checkpoint.string()},
              {"evaluation", evaluation}});
}

}  // namespace

Command train_command() {
  const auto arguments = std::make_shared<TrainArguments>();
  train::Request& request = arguments->request;
  return {
      .name = "train",
      .summary = "Train a policy in MuJoCo, from nothing or from a checkpoint",
      .examples =
          "Ctrl-C saves and stops, and the same command goes on. DIR opens as a checkpoint.\n\n"
          "Examples:\n"
          "  motoric train examples/cartpole/train.yaml --out runs/cartpole\n"
          "  motoric train examples/cartpole/train.yaml --out runs/gru --set family=recurrent_ppo\n"
          "  motoric train examples/go2/finetune.yaml --from go2/flat --out runs/loaded "
          "--scene go2/scene.xml",
      .options =
          {
              {"RECIPE", "", "A YAML file that says what to train, on which task, and how",
               &request.recipe, true},
              {"--out", "DIR", "The run's folder; a run that is there is resumed", &request.out,
               true},
              {"--from", "PATH", "A checkpoint to go on from, with its optimiser state",
               &request.from},
              {"--set", "KEY=VALUE", "Overrides a key of the recipe or of its robot file",
               &request.overrides},
              {"--scene", "XML", "A MuJoCo scene, in place of the task's", &arguments->scene},
              expect_option(request.expect),
              {"--threads", "N",
               "Threads to use, in place of one for each core; the result is the same",
               Count{&arguments->threads, 1, 1024}},
              json_option(arguments->json),
          },
      .run = [arguments] { run_train(*arguments); },
  };
}

}  // namespace motoric::cli
