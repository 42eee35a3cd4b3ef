#pragma once

#include "models/family.h"

namespace motoric::models::foresight {

extern const Family foresight;
extern const Unsupported gru_encoder;
extern const Unsupported segment_mean_reducer;
extern const Unsupported training_bundle;

}  // namespace motoric::models::foresight
