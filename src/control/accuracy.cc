#include "control/accuracy.h"

#include <algorithm>
#include <cmath>

#include "control/compiled_policy.h"
#include "core/error.h"

namespace motoric {
namespace {

/// Each output's values, for one call after another.
struct Trial {
  std::size_t calls = 0;
  std::vector<std::pair<std::string, std::vector<float>>> outputs;

  void step(Runner& runner, const Policy& policy, const Arguments& arguments) {
    check_step(runner.step(), policy, arguments);
    ++calls;
    outputs.resize(policy.outputs().size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].first = policy.outputs()[i].name;
      std::ranges::copy(runner.output(outputs[i].first), std::back_inserter(outputs[i].second));
    }
  }
};

bool is_record(const GivenInputs& given) {
  return std::ranges::count(given.names, "qpos") > 0 &&
         std::ranges::count(given.names, "episode") > 0;
}

Trial follow_record(const Contender& contender, const GivenInputs& record, std::size_t threads) {
  const auto column = [&](const std::string& name) -> const Array* {
    Array* const found = record.find(name);
    return found == nullptr || found->shape().empty() || found->size() == 0
               ? nullptr
               : &(*found = to_float32(std::move(*found)));
  };
  const Array* const depth = column("depth");
  Array image;
  if (depth != nullptr && depth->shape().size() == 3)
    image = Array(DType::float32, {1, depth->shape()[1], depth->shape()[2], 1});
  const auto example = [&](const std::string& name) { return name == "depth" ? &image : nullptr; };
  const Policy policy = CompiledPolicy::open(contender.path, contender.options,
                                             {contender.options.entry, record.source, example});
  Runner runner(policy, {.threads = threads});

  const Array* const episodes = column("episode");
  const std::size_t steps = episodes == nullptr ? 0 : episodes->size();
  std::vector<std::pair<const Array*, std::span<float>>> feeds;
  for (const Port& port : policy.inputs()) {
    if (port.role != Port::Role::data) continue;
    const Array* const rows = column(&port == policy.inputs().data() ? "obs" : port.name);
    if (rows == nullptr || rows->shape()[0] != steps || port.type != Port::Type::float32 ||
        rows->size() != steps * runner.input(port.name).size()) {
      fail(
          "{}: is a record of `sim`, but has no rows that fit the input '{}' {}; record this "
          "policy, or give its inputs by name as for `run`",
          record.source, port.name, models::format_axes(port.shape));
    }
    feeds.emplace_back(rows, runner.input(port.name));
  }
  Trial trial;
  for (std::size_t step = 0; step < steps; ++step) {
    if (step > 0 && episodes->floats()[step] != episodes->floats()[step - 1]) runner.reset();
    for (const auto& [rows, input] : feeds)
      std::ranges::copy(rows->floats().subspan(step * input.size(), input.size()), input.begin());
    trial.step(runner, policy, {record.source});
  }
  return trial;
}

Trial try_out(const Contender& contender, const std::filesystem::path& inputs,
              std::size_t threads) {
  if (!inputs.empty()) {
    if (const GivenInputs given = open_inputs(inputs); is_record(given))
      return follow_record(contender, given, threads);
  }
  const auto [policy, arguments] = inputs.empty()
                                       ? prepare_random_call(contender.path, contender.options)
                                       : prepare_call(contender.path, contender.options, inputs);
  Runner runner = make_runner(policy, arguments, threads);
  Trial trial;
  trial.step(runner, policy, arguments);
  return trial;
}

}  // namespace

Accuracy measure_accuracy(const Contender& tried, const Contender& reference,
                          const std::filesystem::path& inputs, std::size_t threads) {
  const Trial found = try_out(tried, inputs, threads);
  const Trial expected = try_out(reference, inputs, threads);
  const auto is_alike = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.size() == b.second.size();
  };
  if (!std::ranges::equal(found.outputs, expected.outputs, is_alike))
    fail("{}: has other outputs than {}; compare a copy with its own original", tried.path.string(),
         reference.path.string());

  Accuracy accuracy{found.calls};
  for (std::size_t i = 0; i < found.outputs.size(); ++i) {
    const auto& [name, values] = expected.outputs[i];
    Deviation& own = accuracy.outputs.emplace_back(Deviation{name});
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double error = std::abs(double{found.outputs[i].second[j]} - values[j]);
      own.largest = std::max(own.largest, error);
      own.root_mean_square += error * error;
      own.size += double{values[j]} * values[j];
    }
    for (double* squares : {&own.root_mean_square, &own.size})
      *squares = std::sqrt(*squares / static_cast<double>(values.size()));
  }
  return accuracy;
}

}  // namespace motoric
