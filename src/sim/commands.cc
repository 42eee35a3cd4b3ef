#include "sim/commands.h"

#include <limits>

#include "core/error.h"

namespace motoric::sim {
namespace {

Amount read_interval(const std::optional<robot::Field>& field) {
  constexpr double never = std::numeric_limits<double>::max();
  return field ? Amount::read(*field) : Amount{never, never};
}

}  // namespace

Commands::Commands(const robot::Field& section) : timer_(read_interval(section.find("interval"))) {
  bounds_.low = section.at("low").numbers();
  bounds_.high = section.at("high").numbers(bounds_.low.size());
  for (std::size_t i = 0; i < bounds_.low.size(); ++i) {
    if (bounds_.low[i] <= bounds_.high[i]) continue;
    section.at("low").refuse(
        fmt::format("{} is above its 'high' of {}; swap them", bounds_.low[i], bounds_.high[i]));
  }
  if (const auto standing = section.find("standing")) {
    standing_chance_ = standing->non_negative_number();
    if (standing_chance_ > 1) standing->refuse("a chance is from 0 to 1; write 10% as 0.1");
  }
}

void Commands::reset(std::uint64_t seed, std::span<double> command) noexcept {
  timer_.reset(seed);
  draw(command);
}

void Commands::update(double time, std::span<double> command) noexcept {
  if (timer_.rings(time)) draw(command);
}

void Commands::draw(std::span<double> command) noexcept {
  const bool stands = timer_.random().uniform() < standing_chance_;
  for (std::size_t i = 0; i < command.size(); ++i) {
    command[i] = stands ? 0 : bounds_.draw(i, timer_.random());
  }
}

}  // namespace motoric::sim
