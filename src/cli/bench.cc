#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "control/benchmark.h"
#include "control/compiled_policy.h"
#include "core/text.h"
#include "kernels/isa.h"

namespace motoric::cli {
namespace {

struct BenchArguments : ModelArguments {
  std::string entry;
  std::string input;
  BenchmarkOptions options;
};

void print_report(const BenchArguments& arguments, const Policy& policy, const Arguments& inputs,
                  const Timings& timings) {
  std::vector<std::string> conditions;
  for (const std::string& axis : CompiledPolicy::of(policy).axes) {
    conditions.push_back(
        fmt::format("{} {}", axis, inputs.sizes.contains(axis) ? inputs.sizes.at(axis) : 1));
  }
  conditions.push_back(
      fmt::format("{} thread{}", arguments.threads, arguments.threads == 1 ? "" : "s"));
  conditions.emplace_back(CompiledPolicy::of(policy).executable.isa->name);
  const double rate = arguments.options.rate;
  fmt::print("{} {}: {}\n", policy.family(), policy.entry(), join(conditions));
  fmt::print("{} steps {}\n\n", format_count(timings.steps.count()),
             rate > 0 ? fmt::format("at {} Hz, {} of them late", rate, timings.late_steps)
                      : "back to back");
  for (const auto& [name, seconds] : {std::pair{"median", timings.steps.quantile(0.5)},
                                      {"99%", timings.steps.quantile(0.99)},
                                      {"99.9%", timings.steps.quantile(0.999)},
                                      {"longest", timings.steps.quantile(1)},
                                      {"first", timings.first_step_seconds}}) {
    fmt::print("  {:<8} {:>9}\n", name, format_seconds(seconds));
  }
}

void bench(BenchArguments& arguments) {
  const PolicyOptions options = arguments.policy_options(arguments.entry);
  const auto [policy, inputs] = arguments.input.empty()
                                    ? prepare_random_call(arguments.path, options)
                                    : prepare_call(arguments.path, options, arguments.input);
  arguments.options.threads = arguments.threads;
  const Timings timings = benchmark(policy, inputs, arguments.options);
  if (!arguments.json) return print_report(arguments, policy, inputs, timings);
  print_json({{"family", policy.family()},
              {"entry", policy.entry()},
              {"instruction_set", CompiledPolicy::of(policy).executable.isa->name},
              {"threads", arguments.threads},
              {"steps", timings.steps.count()},
              {"late_steps", timings.late_steps},
              {"first_us", timings.first_step_seconds * 1e6},
              {"p50_us", timings.steps.quantile(0.5) * 1e6},
              {"p99_us", timings.steps.quantile(0.99) * 1e6},
              {"p999_us", timings.steps.quantile(0.999) * 1e6},
              {"max_us", timings.steps.quantile(1) * 1e6}});
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<BenchArguments>();
  return {
      "bench", "Measure a policy's latency on this machine, tail included",
      "A loop that sleeps between steps finds the caches cold, so use --rate to see what yours "
      "will get.\n\n"
      "Example:\n"
      "  motoric bench examples/cartpole/policy --rate 50 --seconds 10",
      arguments->options_with({
          entry_option(arguments->entry),
          {"--input", "IN.npz", "Inputs, as for `run`; otherwise random ones, at batch 1",
           &arguments->input},
          {"--rate", "HZ", "Steps a second; otherwise back to back",
           Amount{&arguments->options.rate, 0.01, 1e6}},
          {"--seconds", "S", "How long to measure", Amount{&arguments->options.seconds, 0, 1e6}},
      }),
      [arguments] { bench(*arguments); }};
}

}  // namespace motoric::cli
