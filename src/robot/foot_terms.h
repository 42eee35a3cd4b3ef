#pragma once

#include "robot/terms.h"

namespace motoric::robot {

// Each has an element for each foot, but `foot_velocity` has three.
Source foot_contact(const TermContext& context);
Source foot_force(const TermContext& context);
Source foot_height(const TermContext& context);
Source foot_velocity(const TermContext& context);
Source foot_air_time(const TermContext& context);
Source foot_landing(const TermContext& context);
Source foot_slip(const TermContext& context);
Source foot_clearance(const TermContext& context);
Source gait_contact(const TermContext& context);
Source gait_height_error(const TermContext& context);

}  // namespace motoric::robot
