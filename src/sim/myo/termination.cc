#include "sim/myo/termination.h"

namespace motoric::sim::myo {

bool has_fallen(const TerminationConfig& config, const Tracking& now) {
  using enum TerminationConfig::Rule;
  if (config.rule == never) return false;
  const bool checks_root = config.rule == relative_sites_and_root;
  if (checks_root && config.root_angle && now.root_angle() > *config.root_angle) return true;
  if (!config.checks_distances) return false;
  if (checks_root && now.site_distance(0) > config.root_distance) return true;

  double sum = 0;
  for (const std::size_t i : config.sites)
    sum += config.rule == absolute_sites ? now.site_distance(i) : now.feature_errors(i, 0).P.norm();
  return sum / static_cast<double>(config.sites.size()) > config.site_distance;
}

}  // namespace motoric::sim::myo
