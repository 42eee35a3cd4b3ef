#include "robot/foot_terms.h"

#include <cmath>
#include <numbers>

#include "core/error.h"
#include "robot/robot.h"

namespace motoric::robot {
namespace {

using Out = std::span<double>;

std::size_t count_feet(const TermContext& context) {
  if (context.robot.feet.empty()) {
    context.term.refuse("this term needs the key 'feet'; add one such as `feet: [left, right]`");
  }
  return context.robot.feet.size();
}

/// `value(foot)` for each foot.
template <class Value>
Source each_foot(const TermContext& context, Value value) {
  return {count_feet(context), [value](const Readings& readings, const Memory&, Out out) {
            std::ranges::transform(readings.feet, out.begin(), value);
          }};
}

/// `value(foot, progress)` for each foot, where the progress of its swing by the clock is below 1
/// while it should be in the air.
template <class Value>
Source each_foot_by_the_clock(const TermContext& context, Value value) {
  const Gait& gait = context.robot.gait;
  if (gait.phases.size() != count_feet(context)) {
    context.term.refuse(
        fmt::format("this term needs one of gait.phases for each of the {} feet, but there are {}",
                    count_feet(context), gait.phases.size()));
  }
  return {gait.phases.size(),
          [value, swing = gait.swing](const Readings& readings, const Memory& memory, Out out) {
            for (std::size_t i = 0; i < out.size(); ++i) {
              out[i] = value(readings.feet[i], memory.gait_phase[i] / swing);
            }
          }};
}

double level_speed(const Foot& foot) { return std::hypot(foot.velocity[0], foot.velocity[1]); }

}  // namespace

Source foot_contact(const TermContext& context) {
  return each_foot(context, [](const Foot& foot) { return foot.touches ? 1.0 : 0.0; });
}

Source foot_force(const TermContext& context) { return each_foot(context, &Foot::force); }

Source foot_height(const TermContext& context) { return each_foot(context, &Foot::height); }

Source foot_velocity(const TermContext& context) {
  return {3 * count_feet(context), [](const Readings& readings, const Memory&, Out out) {
            auto next = out.begin();
            for (const Foot& foot : readings.feet)
              next = std::ranges::copy(foot.velocity, next).out;
          }};
}

Source foot_air_time(const TermContext& context) {
  return each_foot(context, [](const Foot& foot) { return foot.touches ? 0 : foot.air_time; });
}

Source foot_landing(const TermContext& context) {
  const double beyond = context.term.at("beyond").non_negative_number();
  return each_foot(context, [beyond](const Foot& foot) {
    return foot.touches && foot.air_time > 0 ? foot.air_time - beyond : 0;
  });
}

Source foot_slip(const TermContext& context) {
  return each_foot(context, [](const Foot& foot) { return foot.touches ? level_speed(foot) : 0; });
}

// As in MuJoCo Playground, the faster a foot travels, the more its height matters.
Source foot_clearance(const TermContext& context) {
  const double height = context.term.at("height").positive_number();
  return each_foot(context, [height](const Foot& foot) {
    return (foot.height - height) * std::sqrt(level_speed(foot));
  });
}

Source gait_contact(const TermContext& context) {
  return each_foot_by_the_clock(context, [](const Foot& foot, double progress) {
    return foot.touches == (progress >= 1) ? 1.0 : 0.0;
  });
}

Source gait_height_error(const TermContext& context) {
  const double height = context.term.at("height").positive_number();
  return each_foot_by_the_clock(context, [height](const Foot& foot, double progress) {
    return foot.height - (progress < 1 ? height * std::sin(std::numbers::pi * progress) : 0);
  });
}

}  // namespace motoric::robot
