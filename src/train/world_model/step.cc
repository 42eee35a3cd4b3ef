#include "train/world_model/step.h"

#include <algorithm>

#include "graph/primitives/source.h"
#include "train/descent.h"

namespace motoric::train::world_model {
namespace {

using kernels::divide_up;

constexpr std::string_view statistics_prefix = "statistics/";
/// The predicted steps in a part. Fewer leave too much of the time to packing the weights.
constexpr std::size_t part_rows = 512;

std::size_t choose_part_size(const Sizes& sizes, std::size_t batch) {
  // Batch norm needs the whole batch, and a trunk's layers are large enough to share among threads.
  if (sizes.has_cameras()) return batch;
  return divide_up(batch, divide_up(batch, std::max<std::size_t>(1, part_rows / sizes.horizon)));
}

}  // namespace

Loss::Loss(const Network& network, const models::SavedConfig& config, const Options& options,
           Pass pass, kernels::Team& team)
    : network_(network), dropout_(options.attention_dropout) {
  const std::size_t part_size =
      choose_part_size(describe_sizes(network.outline(), config, {}), options.batch_size);
  const models::Entry entry = describe_loss(network, config, options, part_size, pass);
  for (const auto& [path, weight] : graph::find_weights(entry.function.results))
    reached_.insert(path);
  lanes_.emplace(entry, std::vector{&network.trained(), &network.others()},
                 pass == Pass::learning ? &network.trained() : nullptr,
                 divide_up(options.batch_size, part_size), team);
}

void Loss::draw_dropout(Random& random) {
  const optim::Routine& first = lanes_->routine();
  for (const Port& input : first.inputs()) {
    if (!input.name.starts_with("dropout/")) continue;
    const std::span<float> factors = first.input(input.name);
    for (float& factor : factors)
      factor = random.uniform() < dropout_ ? 0 : static_cast<float>(1 / (1 - dropout_));
    for (std::size_t i = 1; i < lanes_->size(); ++i)
      std::ranges::copy(factors, lanes_->routine(i).input(input.name).begin());
  }
}

Metrics Loss::operator()(std::size_t windows, const Fill& fill, Random& random) {
  draw_dropout(random);
  return (*lanes_)(windows, fill);
}

void Loss::keep_statistics() const {
  const optim::Routine& routine = lanes_->routine();
  for (const Port& output : routine.outputs()) {
    if (!output.name.starts_with(statistics_prefix)) continue;
    std::ranges::copy(routine.output(output.name),
                      network_.others().find(output.name.substr(statistics_prefix.size())).begin());
  }
}

Step::Step(const Network& network, const models::SavedConfig& config, const Options& options,
           kernels::Team& team)
    : batch_size_(options.batch_size),
      loss_(network, config, options, Pass::learning, team),
      optimizer_(options.optimizer, network.trained(), team) {}

Metrics Step::operator()(const Fill& fill, Random& random) {
  Metrics metrics = loss_(batch_size_, fill, random);
  for (Metric& metric : metrics) metric.name.insert(0, "loss/");
  const optim::Optimizer::Step step = optimizer_.step(loss_.gradient());
  if (step.was_taken) loss_.keep_statistics();
  std::ranges::copy(metrics_of(step), std::back_inserter(metrics));
  return metrics;
}

}  // namespace motoric::train::world_model
