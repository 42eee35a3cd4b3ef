#include "controller/monitor.h"

#include <cmath>
#include <map>

namespace motoric::controller {

Monitor::Monitor(const robot::Robot& robot)
    : rule_(robot.safety.unfamiliar), period_(robot.control_period) {
  std::map<std::string, std::size_t> places;
  for (const std::string& name : robot.element_names()) {
    const auto [place, is_new] = places.try_emplace(name, channels_.size());
    if (is_new) channels_.push_back({name});
    channel_of_.push_back(place->second);
  }
  newly_.reserve(channels_.size());
  named_.reserve(channels_.size());
}

void Monitor::reset() noexcept {
  for (Channel& channel : channels_) {
    channel.level = 0;
    channel.is_named = false;
  }
  named_.clear();
  ++changes_;
}

void Monitor::watch(std::span<const float> observation, std::span<const float> mean,
                    std::span<const float> deviation) noexcept {
  // A channel that never moved in training would be infinitely far at the least rounding.
  constexpr float least_deviation = 1e-3F;
  for (Channel& channel : channels_) channel.distance = 0;
  for (std::size_t i = 0; i < std::min(mean.size(), channel_of_.size()); ++i) {
    double& distance = channels_[channel_of_[i]].distance;
    distance = std::max<double>(
        distance, std::abs(observation[i] - mean[i]) / std::max(deviation[i], least_deviation));
  }

  newly_.clear();
  for (Channel& channel : channels_) {
    const double change = channel.distance > rule_.beyond ? period_ : -period_ / 2;
    channel.level = std::clamp(channel.level + change, 0.0, rule_.time);
    if (channel.level != (channel.is_named ? 0 : rule_.time)) continue;
    ++changes_;
    channel.is_named = !channel.is_named;
    if (channel.is_named) {
      newly_.push_back(&channel);
    } else {
      std::erase(named_, channel.name.c_str());
    }
  }
  std::ranges::sort(newly_, std::greater(), &Channel::distance);
  for (const Channel* channel : newly_) named_.push_back(channel->name.c_str());
}

}  // namespace motoric::controller
