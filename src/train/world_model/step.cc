#include "train/world_model/step.h"

#include <algorithm>
#include <exception>

#include "graph/primitives/source.h"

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

std::span<float> Sample::operator[](std::string_view input) const {
  const std::span<float> rows = loss_.input(input);
  const std::size_t size = rows.size() / loss_.input("share").size();
  return rows.subspan(index_ * size, size);
}

Loss::Loss(const Network& network, const models::SavedConfig& config, const Options& options,
           Pass pass, kernels::Team& team)
    : network_(network),
      team_(team),
      dropout_(options.attention_dropout),
      part_size_(
          choose_part_size(describe_sizes(network.outline(), config, {}), options.batch_size)) {
  const models::Entry entry = describe_loss(network, config, options, part_size_, pass);
  for (const auto& [path, weight] : graph::find_weights(entry.function.results))
    reached_.insert(path);
  const std::size_t lanes = std::min(team.size(), divide_up(options.batch_size, part_size_));
  const bool learns = pass == Pass::learning;
  if (learns) gradient_ = optim::Variables(network.trained().leaves());
  for (std::size_t i = 0; i < lanes; ++i) {
    Lane& lane = lanes_.emplace_back();
    if (learns) lane.gradient = optim::Variables(network.trained().leaves());
    lane.routine.emplace(entry, std::vector{&network.trained(), &network.others()},
                         lanes == 1 ? team : kernels::Team::solo(),
                         learns ? &lane.gradient : nullptr);
  }
}

std::vector<std::string> Loss::terms() const {
  std::vector<std::string> names;
  for (const Port& output : lanes_[0].routine->outputs()) {
    if (!output.name.starts_with(statistics_prefix)) names.push_back(output.name);
  }
  return names;
}

void Loss::draw_dropout(Random& random) {
  const optim::Routine& first = *lanes_[0].routine;
  for (const Port& input : first.inputs()) {
    if (!input.name.starts_with("dropout/")) continue;
    const std::span<float> factors = first.input(input.name);
    for (float& factor : factors)
      factor = random.uniform() < dropout_ ? 0 : static_cast<float>(1 / (1 - dropout_));
    for (std::size_t i = 1; i < lanes_.size(); ++i)
      std::ranges::copy(factors, lanes_[i].routine->input(input.name).begin());
  }
}

/// Gives each lane a part, from the window `first` on. Places past the last window count for
/// nothing.
void Loss::fill_parts(std::size_t first, std::size_t windows, const Fill& fill) {
  std::vector<std::exception_ptr> errors(lanes_.size() * part_size_);
  team_.for_each(errors.size(), [&](std::size_t i, std::size_t) {
    const Sample sample(*lanes_[i / part_size_].routine, i % part_size_);
    sample["share"][0] = first + i < windows ? 1 / static_cast<float>(windows) : 0;
    try {
      if (first + i < windows) fill(first + i, sample);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

Metrics Loss::operator()(std::size_t windows, const Fill& fill, Random& random) {
  draw_dropout(random);
  Metrics means;
  for (std::string& name : terms()) means.push_back({std::move(name), 0});
  const optim::Arithmetic arithmetic{team_};
  for (std::size_t first = 0; first < windows; first += lanes_.size() * part_size_) {
    fill_parts(first, windows, fill);
    const std::size_t parts = std::min(lanes_.size(), divide_up(windows - first, part_size_));
    team_.for_each(parts, [&](std::size_t i, std::size_t) { lanes_[i].routine->run(); });
    for (std::size_t i = 0; i < parts; ++i) {
      for (Metric& mean : means) mean.value += lanes_[i].routine->output(mean.name)[0];
      const std::span<const float> part = lanes_[i].gradient.all();
      if (first + i == 0) {
        arithmetic.scale(1, part, gradient_.all());
      } else {
        arithmetic.blend(1, gradient_.all(), 1, part, gradient_.all());
      }
    }
  }
  return means;
}

void Loss::keep_statistics() const {
  const optim::Routine& routine = *lanes_[0].routine;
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
  metrics.insert(metrics.end(), {{"optimizer/gradient_norm", step.gradient_norm},
                                 {"optimizer/rate", step.rate},
                                 {"optimizer/skipped_steps", step.was_taken ? 0.0 : 1.0}});
  return metrics;
}

}  // namespace motoric::train::world_model
