#include "train/ppo/brax/normaliser.h"

#include <algorithm>
#include <cmath>

namespace motoric::train::ppo::brax {

using optim::path_of;

std::string Normaliser::Part::path(std::string_view statistic) const {
  return fmt::format("0/{}{}{}", statistic, observation.key.empty() ? "" : "/", observation.key);
}

Normaliser::Normaliser(const Settings& settings, const std::vector<Observation>& observations)
    : settings_(settings), epsilon_(static_cast<float>(settings.std_eps)) {
  std::map<std::string, std::size_t> sizes;
  for (const auto& [key, size] : observations) sizes[key] = size;
  for (const auto& [key, size] : sizes)
    parts_.push_back({{key, size}, Moments(size, 0), std::vector<float>(size)});
}

optim::Variables Normaliser::make_variables() const {
  std::vector<Leaf> leaves;
  for (const char* statistic : {"mean", "std"}) {
    for (const Part& part : parts_)
      leaves.push_back({.path = path_of(part.path(statistic)), .shape = {part.observation.size}});
  }
  return optim::Variables(leaves);
}

// std = √(variance + epsilon), held within [1e-6, 1e6]
void Normaliser::publish(const optim::Variables& variables) const {
  for (const Part& part : parts_) {
    std::ranges::copy(part.moments.mean, variables.find(part.path("mean")).begin());
    std::ranges::transform(
        part.moments.variance, variables.find(part.path("std")).begin(), [&](double variance) {
          return part.moments.count == 0 && variance == 1
                     ? 1.0F
                     : static_cast<float>(std::clamp(std::sqrt(variance + epsilon_), 1e-6, 1e6));
        });
  }
}

// The variance is taken from `std`, since nothing records whether `summed_variance` is a sum.
void Normaliser::load(const Checkpoint& checkpoint, const Observation& observation,
                      bool keeps_epsilon) {
  Part& part = *std::ranges::find(parts_, observation.key,
                                  [](const Part& each) { return each.observation.key; });
  std::vector<float> mean(observation.size);
  std::vector<float> deviation(observation.size);
  float epsilon = 0;
  float count = 0;
  optim::LiveTree tree;
  tree.add(path_of(part.path("mean")), mean);
  tree.add(path_of(part.path("std")), deviation);
  if (optim::find_leaf(checkpoint, "0/std_eps") != nullptr) tree.add(path_of("0/std_eps"), epsilon);
  if (optim::find_leaf(checkpoint, "0/count/lo") != nullptr) {
    tree.add(path_of("0/count/hi"), count_high_);
    tree.add(path_of("0/count/lo"), count_low_);
  } else {
    tree.add(path_of("0/count"), count);
  }
  tree.restore(checkpoint);

  count_ = (std::uint64_t{count_high_} << 32U) + count_low_ +
           static_cast<std::uint64_t>(std::clamp(count, 0.0F, 1e18F));
  part.moments.count = static_cast<double>(count_);
  std::ranges::copy(mean, part.moments.mean.begin());
  std::ranges::transform(deviation, part.moments.variance.begin(),
                         [&](double each) { return std::max(0.0, each * each - epsilon); });
  if (keeps_epsilon) epsilon_ = epsilon;
}

void Normaliser::merge(std::span<const float> rows, std::size_t stride, optim::Cluster& cluster) {
  const std::size_t own_rows = rows.size() / stride;
  count_ += static_cast<std::uint64_t>(cluster.sum(static_cast<double>(own_rows)));
  const bool is_frozen =
      settings_.normalize_until_count && count_ > *settings_.normalize_until_count;
  for (Part& part : parts_) {
    if (!is_frozen || part.moments.count == 0) part.moments.merge(rows, stride, cluster);
  }
}

void Normaliser::describe_rest(optim::LiveTree& tree) {
  count_high_ = static_cast<std::uint32_t>(count_ >> 32U);
  count_low_ = static_cast<std::uint32_t>(count_);
  tree.add(path_of("0/count/hi"), count_high_);
  tree.add(path_of("0/count/lo"), count_low_);
  const double weight = settings_.saves_variance ? 1 : static_cast<double>(count_);
  for (Part& part : parts_) {
    std::ranges::transform(part.moments.variance, part.summed_variance.begin(),
                           [&](double variance) { return static_cast<float>(variance * weight); });
    tree.add(path_of(part.path("summed_variance")), part.summed_variance);
  }
  tree.add(path_of("0/std_eps"), epsilon_);
}

void Normaliser::describe_exactly(optim::LiveTree& tree) {
  for (std::size_t i = 0; i < parts_.size(); ++i)
    parts_[i].moments.describe(tree, path_of(fmt::format("observations/{}", i)));
}

}  // namespace motoric::train::ppo::brax
