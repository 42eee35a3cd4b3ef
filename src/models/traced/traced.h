#pragma once

#include "models/model.h"

/// Policies that Python has traced: any tree, with a graph file that says what to do with it.
namespace motoric::models::traced {

/// Thrown where the tree does not hold the graph's weights.
class Misfit : public Error {
 public:
  using Error::Error;
};

/// With no entries.
Model outline(const Checkpoint& checkpoint);

Model describe(const Checkpoint& checkpoint, const std::filesystem::path& graph_file,
               Settings& settings);

}  // namespace motoric::models::traced
