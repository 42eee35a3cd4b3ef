#pragma once

#include "models/family.h"

namespace motoric::models::world_model {

extern const Family world_model;
extern const Unsupported third_party_port;

}  // namespace motoric::models::world_model
