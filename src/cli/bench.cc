#include <nlohmann/json.hpp>

#include <limits>

#include "cli/command.h"
#include "control/benchmark.h"
#include "control/compiled_policy.h"
#include "core/text.h"
#include "kernels/isa.h"

namespace motoric::cli {
namespace {

constexpr std::uint64_t any_core = std::numeric_limits<std::uint64_t>::max();

struct BenchArguments : ModelArguments {
  std::string entry;
  std::string input;
  BenchmarkOptions options;
  bool is_cold = false;
  std::uint64_t priority = 0;
  std::uint64_t core = any_core;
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
  if (rate == 0) return;
  fmt::print("\nfrom deadline to action: {} median, {} at 99.9%, {} at most\n",
             format_seconds(timings.responses.quantile(0.5)),
             format_seconds(timings.responses.quantile(0.999)),
             format_seconds(timings.responses.quantile(1)));
  fmt::print("{:.1f}% of a core\n", 100 * timings.core_share);
}

void bench(BenchArguments& arguments) {
  LoopOptions& loop = arguments.options.loop;
  loop.priority = static_cast<int>(arguments.priority);
  if (arguments.core != any_core) loop.core = static_cast<int>(arguments.core);
  arguments.options.warms = !arguments.is_cold;
  if (arguments.options.rate == 0 &&
      (arguments.is_cold || loop.priority > 0 || loop.core >= 0 || loop.lock_memory))
    fail("--cold, --priority, --core and --lock-memory are for a loop; give --rate HZ too");

  const PolicyOptions options = arguments.policy_options(arguments.entry);
  const auto [policy, inputs] = arguments.input.empty()
                                    ? prepare_random_call(arguments.path, options)
                                    : prepare_call(arguments.path, options, arguments.input);
  arguments.options.threads = arguments.threads;
  const Timings timings = benchmark(policy, inputs, arguments.options);
  if (!arguments.json) return print_report(arguments, policy, inputs, timings);
  nlohmann::ordered_json report(
      {{"family", policy.family()},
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
  const graph::cpu::Executable& executable = CompiledPolicy::of(policy).executable;
  report["program"] = {{"steps", executable.program.size().steps},
                       {"operations", executable.operations},
                       {"weight_bytes", executable.weight_bytes},
                       {"temporary_bytes", executable.program.size().temporary_bytes}};
  if (arguments.options.rate > 0) {
    report["response"] = {{"p50_us", timings.responses.quantile(0.5) * 1e6},
                          {"p999_us", timings.responses.quantile(0.999) * 1e6},
                          {"max_us", timings.responses.quantile(1) * 1e6}};
    report["core_share"] = timings.core_share;
  }
  print_json(report);
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<BenchArguments>();
  return {
      "bench", "Measure a policy's latency on this machine, tail included",
      "--rate runs the library's loop, which sleeps between steps and warms the caches before\n"
      "each. --cold shows what a loop gets that only sleeps.\n\n"
      "Example:\n"
      "  motoric bench examples/cartpole/policy --rate 50 --seconds 10",
      arguments->options_with({
          entry_option(arguments->entry),
          {"--input", "IN.npz", "Inputs, as for `run`; otherwise random ones, at batch 1",
           &arguments->input},
          {"--rate", "HZ", "Steps a second; otherwise back to back",
           Amount{&arguments->options.rate, 0.01, 1e6}},
          {"--seconds", "S", "How long to measure", Amount{&arguments->options.seconds, 0, 1e6}},
          {"--cold", "", "Do not warm the caches before each deadline", &arguments->is_cold},
          {"--priority", "N", "Ask for this real-time priority",
           Count{&arguments->priority, 1, 99}},
          {"--core", "N", "Stay on this core", Count{&arguments->core, 0, 1023}},
          {"--lock-memory", "", "Keep the memory from being paged out",
           &arguments->options.loop.lock_memory},
      }),
      [arguments] { bench(*arguments); }};
}

}  // namespace motoric::cli
