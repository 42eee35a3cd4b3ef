#pragma once

#include <array>

#include "models/saved_config.h"
#include "train/world_model/architecture.h"
#include "train/world_model/options.h"

namespace motoric::train::world_model {

inline constexpr std::array scaler_names{"proprio_obs", "extero_obs", "actions",
                                         "commands",    "rewards",    "values"};

/// A world model's whole tree, in memory.
class Network {
 public:
  /// As it was saved.
  Network(const Checkpoint& checkpoint, const Options& options);
  /// With its initial values, and the data's statistics in its scalers. `source` names it in
  /// errors.
  Network(const optim::Blueprint& blueprint, const data::DataSet& data, const Options& options,
          const std::filesystem::path& source, std::uint64_t seed, kernels::Team& team);

  const optim::Variables& trained() const { return trained_; }
  /// Scalers, batch norm's statistics, and the weights outside `heads`.
  const optim::Variables& others() const { return others_; }
  /// The tree with no values, to describe a model from.
  Checkpoint outline() const { return Checkpoint::without_values(source_, leaves_); }
  /// It reads the weights in place.
  OutputTree output() const;

 private:
  void lay_out(const Options& options);

  std::filesystem::path source_;
  std::vector<Leaf> leaves_;
  optim::Variables trained_;
  optim::Variables others_;
  std::map<std::string, OutputLeaf> whole_numbers_;  ///< dropout's generator, which only JAX uses
};

}  // namespace motoric::train::world_model
