#pragma once

#include "graph/cpu/executor.h"
#include "models/entry.h"
#include "optim/variables.h"

namespace motoric::optim {

/// An entry of fixed sizes, compiled to read some of its weights where training changes them. Its
/// other weights are folded and packed for good.
class Routine {
 public:
  /// If `gradient` is given, each run leaves in it the gradient of the first output with respect to
  /// the weights at the same paths. All the arguments but the entry must outlive the routine.
  Routine(const models::Entry& entry, const std::vector<const Variables*>& changing,
          kernels::Team& team, const Variables* gradient = nullptr);

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  /// Each is empty if there is none of that name. An input is zero until it is written.
  std::span<float> input(std::string_view name) const;
  std::span<const float> output(std::string_view name) const;

  void run() noexcept { executor_->run({}); }

  const graph::cpu::Program& program() const { return executable_->program; }

 private:
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::unique_ptr<graph::cpu::Executable> executable_;
  std::unique_ptr<graph::cpu::Executor> executor_;
};

}  // namespace motoric::optim
