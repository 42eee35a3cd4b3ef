#pragma once

#include "train/world_model/loss.h"

/// model_config.yaml, from which SimDist rebuilds a model.
namespace motoric::train::world_model {

/// For a new model, from the recipe's keys and the data's system.
models::SavedConfig new_config(const Recipe& recipe, const Options& options,
                               const data::DataSet& data);
/// That of the model that training starts from, with the recipe's way of training in the place of
/// its own.
models::SavedConfig revise_config(const models::SavedConfig& saved, const Recipe& recipe,
                                  const Options& options, const data::Columns& columns);

/// Throws if the recipe gives a size of the model that differs from the saved one.
void check_same_sizes(const Recipe& recipe, const models::SavedConfig& saved);
/// The recipe's own `system`, or nothing.
std::string format_system(const Recipe& recipe);

std::string format_config(const models::SavedConfig& config);
/// Its `system` as a document of its own; empty unless it lists the observations.
std::string format_system(const models::SavedConfig& config);

}  // namespace motoric::train::world_model
