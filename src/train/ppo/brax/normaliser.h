#pragma once

#include "train/ppo/brax/networks.h"
#include "train/ppo/moments.h"

namespace motoric::train::ppo::brax {

/// The statistics of the observations: the tree `0` of a checkpoint.
///
/// Brax has one count for all of an observation's keys. Here each has its own, so that the key of a
/// new critic can be learnt beside that of a policy that has seen millions of steps.
class Normaliser {
 public:
  Normaliser(const Settings& settings, const std::vector<Observation>& observations);

  /// The `mean` and `std` that the networks read, which `publish` fills.
  optim::Variables make_variables() const;
  void publish(const optim::Variables& variables) const;

  /// Takes the statistics of this key from a checkpoint.
  void load(const Checkpoint& checkpoint, const Observation& observation, bool keeps_epsilon);
  void merge(std::span<const float> rows, std::size_t stride, optim::Cluster& cluster);

  /// Adds the leaves of Brax's tree that are not among the variables.
  void describe_rest(optim::LiveTree& tree);
  /// The same at full precision.
  void describe_exactly(optim::LiveTree& tree);

 private:
  struct Part {
    Observation observation;
    Moments moments;
    std::vector<float> summed_variance;

    std::string path(std::string_view statistic) const;
  };

  const Settings& settings_;
  std::vector<Part> parts_;
  float epsilon_;
  std::uint64_t count_ = 0;
  std::uint32_t count_high_ = 0;
  std::uint32_t count_low_ = 0;
};

}  // namespace motoric::train::ppo::brax
