#pragma once

#include "models/family.h"

namespace motoric::models::brax {

extern const Family brax_ppo;
extern const Unsupported vision_network;

}  // namespace motoric::models::brax
