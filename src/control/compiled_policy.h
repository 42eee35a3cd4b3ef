#pragma once

#include "graph/cpu/program.h"
#include "models/model.h"
#include "motoric/policy.h"

namespace motoric {

/// A checkpoint with its description: the first half of Policy::open.
struct OpenModel {
  OpenModel(const std::filesystem::path& path, const PolicyOptions& options,
            const models::Example& example);
  OpenModel(Checkpoint opened, const PolicyOptions& options, const models::Example& example);

  /// The trees and the files beside them on which the model depends.
  std::vector<std::filesystem::path> sources() const;

  Checkpoint checkpoint;
  models::Model model;
};

/// What a Policy shares among its copies.
struct CompiledPolicy {
  std::string family;
  std::string entry;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> axes;  ///< the named ones, by index
  std::vector<models::Rule> rules;
  std::vector<std::string> other_inputs;  ///< the family's, that this entry does not read
  std::vector<std::string> settings;      ///< the names of the family's
  graph::cpu::Executable executable;
  /// Of the observation in training. Both are empty if the checkpoint does not say.
  std::vector<float> usual_mean;
  std::vector<float> usual_deviation;
  std::filesystem::path location;  ///< of the tree
  std::optional<bool> is_proven;   ///< as the entry's `check_proof` said, if it has one

  /// Policy::open, for inputs like those of `example`.
  static Policy open(const std::filesystem::path& path, const PolicyOptions& options,
                     const models::Example& example);
  static Policy compile(const OpenModel& opened, const PolicyOptions& options);
  static Policy compile(const models::Model& model, const models::Entry& entry);
  static const CompiledPolicy& of(const Policy& policy) { return *policy.compiled_; }

  /// The index of a named axis, or their number if there is none such.
  std::size_t find_axis(std::string_view name) const noexcept;
  graph::Dims dims(const Port& port) const;
};

}  // namespace motoric
