#include "optim/routine.h"

#include "graph/gradient.h"
#include "graph/ops.h"
#include "graph/passes/passes.h"
#include "graph/primitives/source.h"
#include "graph/substitute.h"

namespace motoric::optim {
namespace {

std::size_t size_of(const Port& port) {
  std::size_t size = 1;
  for (const Axis& axis : port.shape) size *= axis.size;
  return size;
}

}  // namespace

Routine::Routine(const models::Entry& entry, const std::vector<const Variables*>& changing,
                 kernels::Team& team, const Variables* gradient)
    : inputs_(entry.inputs), outputs_(entry.outputs) {
  graph::Function function = entry.function;
  std::vector<float*> places(function.parameters.size());

  const std::map<std::string, graph::Value> stored = graph::find_weights(function.results);
  std::map<std::string, graph::Value> lifted;
  graph::Substitution lift;
  for (const Variables* variables : changing) {
    for (std::size_t i = 0; i < variables->size(); ++i) {
      const Leaf& leaf = variables->leaves()[i];
      const std::string path = join_path(leaf.path);
      lifted[path] = function.parameters.emplace_back(graph::parameter(graph::to_dims(leaf.shape)));
      places.push_back((*variables)[i].data());
      if (stored.contains(path)) lift.values[stored.at(path)] = lifted[path];
    }
  }
  function.results = lift(function.results);
  places.resize(places.size() + function.results.size());

  if (gradient != nullptr) {
    function = graph::prepare_for_gradient(function);
    graph::Values sources;
    for (std::size_t i = 0; i < gradient->size(); ++i) {
      sources.push_back(lifted.at(join_path(gradient->leaves()[i].path)));
      places.push_back((*gradient)[i].data());
    }
    for (const graph::Value& cotangent : graph::gradients(function.results[0], sources))
      function.results.push_back(cotangent);
  }
  executable_ = std::make_unique<graph::cpu::Executable>(graph::cpu::compile(function));
  executor_ = std::make_unique<graph::cpu::Executor>(*executable_, graph::Sizes{}, team, places);
}

std::span<float> Routine::input(std::string_view name) const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].name == name) return {executor_->argument(i), size_of(inputs_[i])};
  }
  return {};
}

std::span<const float> Routine::output(std::string_view name) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].name == name) return {executor_->result(i), size_of(outputs_[i])};
  }
  return {};
}

}  // namespace motoric::optim
