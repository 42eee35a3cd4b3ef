#pragma once

#include <array>

#include "robot/camera.h"
#include "robot/field.h"

namespace motoric::robot {

/// Rows and columns, written as `[48, 64]`, as `48x64`, or as one number for both.
std::array<std::size_t, 2> read_image_size(const Field& field);

}  // namespace motoric::robot
