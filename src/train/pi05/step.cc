#include "train/pi05/step.h"

#include <algorithm>

#include "kernels/split.h"
#include "train/descent.h"

namespace motoric::train::pi05 {
namespace {

/// Of the prefix, in a part. More would leave the cache, and fewer spend their time on packing.
constexpr std::size_t part_rows = 1024;
/// Above this, a layer is work enough for all the threads, and a copy for each would be too large.
constexpr std::size_t most_parameters_for_lanes = 16 << 20;

std::size_t choose_part_size(const Setup& setup) {
  const std::size_t most = std::max<std::size_t>(1, part_rows / setup.hidden[0]);
  return kernels::divide_up(setup.batch_size, kernels::divide_up(setup.batch_size, most));
}

}  // namespace

Step::Step(const Network& network, const Stage& stage, const Setup& setup, kernels::Team& team)
    : network_(network),
      setup_(setup),
      team_(team),
      part_size_(choose_part_size(setup)),
      trained_(network.trained_in(stage)),
      loss_(make_lanes(describe_loss(network, stage.kind, setup, part_size_), &trained_)),
      optimizer_(stage.optimizer, trained_, team) {
  if (stage.kind.flow == StageKind::Flow::zeros) network.blank_module();
  for (std::size_t i = 0; i < trained_.size(); ++i)
    std::ranges::copy(network.held().find(join_path(trained_.leaves()[i].path)),
                      trained_[i].begin());
}

/// Of two variables that have the same weight, a routine reads the later.
Lanes Step::make_lanes(const models::Entry& entry, const optim::Variables* trained) const {
  const bool is_large = network_.parameter_count() > most_parameters_for_lanes;
  return {entry,
          {&network_.held(), &trained_},
          trained,
          is_large ? 1 : kernels::divide_up(setup_.batch_size, part_size_),
          team_};
}

Lanes& Step::hidden_states() {
  if (!hidden_states_)
    hidden_states_.emplace(
        make_lanes(describe_hidden_states(network_, setup_, part_size_), nullptr));
  return *hidden_states_;
}

Metrics Step::operator()(const Fill& fill) {
  Metrics metrics = loss_(setup_.batch_size, fill);
  for (Metric& metric : metrics) metric.name.insert(0, "loss/");
  const optim::Optimizer::Step step = optimizer_.step(loss_.gradient());
  std::ranges::copy(metrics_of(step), std::back_inserter(metrics));
  return metrics;
}

void Step::keep() const {
  for (std::size_t i = 0; i < trained_.size(); ++i)
    std::ranges::copy(trained_[i],
                      network_.held().find(join_path(trained_.leaves()[i].path)).begin());
}

}  // namespace motoric::train::pi05
