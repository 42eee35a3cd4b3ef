#pragma once

#include "models/family.h"

namespace motoric::models::foresight {

extern const Family foresight;
extern const Unsupported gru_encoder;
extern const Unsupported segment_mean_reducer;

/// The module's folder in Jetson-PI's release; empty if there is none.
std::filesystem::path module_in_release(const std::filesystem::path& release);

}  // namespace motoric::models::foresight
