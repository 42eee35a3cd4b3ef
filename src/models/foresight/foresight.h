#pragma once

#include "models/family.h"

namespace motoric::models::foresight {

extern const Family foresight;
extern const Unsupported gru_encoder;
extern const Unsupported segment_mean_reducer;

}  // namespace motoric::models::foresight
