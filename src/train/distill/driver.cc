#include "train/distill/driver.h"

#include <algorithm>

#include "graph/ops.h"

namespace motoric::train::distill {
namespace {

using namespace graph;

models::Entry describe(const models::Entry& policy, std::size_t envs, std::optional<double> limit) {
  models::Entry entry;
  std::map<std::string, Value> arguments;
  for (const Port& port : policy.inputs) {
    Dims shape{envs};
    for (const Axis& axis : std::span(port.shape).subspan(1)) shape.emplace_back(axis.size);
    arguments[port.name] = entry.input(port.name, shape);  // zero until it is written
  }
  Value action = policy.call({policy.outputs.front().name}, arguments)[0];
  if (action.shape().size() == 3) action = squeeze(slice(action, 1, 0, 1), 1);
  entry.output("action", limit ? clip(action, -*limit, *limit) : action);
  return entry;
}

}  // namespace

Driver::Driver(const models::Entry& entry, const std::vector<const optim::Variables*>& weights,
               std::size_t envs, std::optional<double> limit, kernels::Team& team)
    : routine_(describe(entry, envs, limit), weights, team) {}

std::span<const float> Driver::act(sim::Environments& environments, std::size_t camera) {
  const auto take = [&](std::string_view name, std::size_t first) {
    const std::span<float> input = routine_.input(name);
    const std::size_t size = input.size() / environments.count();
    for (std::size_t n = 0; size > 0 && n < environments.count(); ++n)
      std::copy_n(&environments.observations()[n * environments.width() + first], size,
                  &input[n * size]);
  };
  take("proprio", 0);
  take("privileged", environments.policy_size());
  if (const std::span<float> depth = routine_.input("depth"); !depth.empty())
    environments.look(camera, depth);
  routine_.run();
  return routine_.output("action");
}

}  // namespace motoric::train::distill
