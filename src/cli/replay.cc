#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "controller/replay.h"
#include "core/text.h"

namespace motoric::cli {
namespace {

struct ReplayArguments : ModelArguments {
  std::string log;
  std::string entry;
  double tolerance = 0;
};

void print_replay(const controller::Replay& result, double tolerance) {
  const std::string compared = format_count(result.compared);
  if (const auto& first = result.first) {
    fmt::print("step {} is the first that differs, {:.3f} s into the log\n", first->step,
               first->seconds);
    fmt::print("  action[{}] was {}, and is {}\n", first->element, first->logged, first->replayed);
    fmt::print("{} of {} steps differ, by {:.3g} at most\n", format_count(result.differing),
               compared, result.largest);
  } else if (tolerance > 0) {
    fmt::print("{} steps agree, to within {:.3g}\n", compared, result.largest);
  } else {
    fmt::print("{} steps agree bit for bit\n", compared);
  }
  if (result.lost > 0) {
    fmt::print("{} steps are not in the log, and {} more depend on those and were not compared\n",
               format_count(result.lost), format_count(result.unchecked));
  }
}

nlohmann::ordered_json describe_replay(const controller::Replay& result) {
  nlohmann::ordered_json report{{"compared", result.compared},   {"differing", result.differing},
                                {"first_difference", nullptr},   {"max_abs", result.largest},
                                {"lost", result.lost},           {"unchecked", result.unchecked},
                                {"finished", result.is_finished}};
  if (const auto& first = result.first) {
    report["first_difference"] = {{"step", first->step},
                                  {"seconds", first->seconds},
                                  {"element", first->element},
                                  {"logged", first->logged},
                                  {"replayed", first->replayed}};
  }
  return report;
}

void run_replay(const ReplayArguments& arguments) {
  const controller::Replay result =
      controller::replay(arguments.log, {arguments.path, arguments.policy_options(arguments.entry),
                                         arguments.threads, arguments.tolerance});
  arguments.json ? print_json(describe_replay(result)) : print_replay(result, arguments.tolerance);
  if (result.first) throw NegativeAnswer();
}

}  // namespace

Command replay_command() {
  const auto arguments = std::make_shared<ReplayArguments>();
  std::vector<Option> options = arguments->options_with({
      entry_option(arguments->entry),
      {"--tolerance", "X", "The most by which actions may differ; at 0, not by a bit",
       Amount{&arguments->tolerance, 0, 1e9}},
  });
  options.front() = {"PATH", "", "A checkpoint, in place of those that the log names",
                     &arguments->path};
  options.insert(options.begin(), {"LOG", "", "A controller's MCAP file", &arguments->log, true});
  return {"replay", "Run a flight log through a policy, and find the first step that differs",
          "Each logged observation goes to the policy, whose action is compared with the logged\n"
          "one. The exit status is 1 if any differs.\n\n"
          "Examples:\n"
          "  motoric sim examples/quadruped/policy --log walk.mcap\n"
          "  motoric replay walk.mcap\n"
          "  motoric replay walk.mcap runs/retrained --tolerance 0.05",
          std::move(options), [arguments] { run_replay(*arguments); }};
}

}  // namespace motoric::cli
