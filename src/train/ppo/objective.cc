#include "train/ppo/objective.h"

#include <cmath>
#include <numbers>

namespace motoric::train::ppo {
namespace {

double half_log_two_pi() { return 0.5 * std::log(2 * std::numbers::pi); }

}  // namespace

// The two sums are taken apart, since with hundreds of actions the total has few digits to spare.
Value Gaussian::log_density(const Value& x) const {
  return -0.5 * sum(square((x - mean) / deviation), -1) -
         sum(log_deviation + half_log_two_pi(), -1);
}

Value Gaussian::entropy() const { return sum(log_deviation + (0.5 + half_log_two_pi()), -1); }

Value Minibatch::overall(const Value& own_mean) const {
  if (cluster.size() == 1) return own_mean;
  const double weight = static_cast<double>(own_items()) / static_cast<double>(items);
  return all_sum(weight * own_mean,
                 [&among = cluster](std::span<float> values) { among.sum(values); });
}

Value Minibatch::standardise(const Value& x) const {
  const Value centred = x - overall(mean(x));
  return centred / (sqrt(overall(mean(square(centred)))) + 1e-8);
}

Value clipped_surrogate(const Value& ratio, const Value& advantage, double epsilon) {
  return 0 - mean(minimum(ratio * advantage, clip(ratio, 1 - epsilon, 1 + epsilon) * advantage));
}

Value clipped_fraction(const Value& ratio, double epsilon) {
  return mean(greater(abs(ratio - 1), epsilon));
}

Value clipped_value_error(const Value& value, const Value& old_value, const Value& target,
                          double epsilon) {
  const Value held = old_value + clip(value - old_value, -epsilon, epsilon);
  return maximum(square(value - target), square(held - target));
}

}  // namespace motoric::train::ppo
