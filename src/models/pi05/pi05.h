#pragma once

#include "models/family.h"

namespace motoric::models::pi05 {

extern const Family pi05;
extern const Unsupported pi0_fast;

}  // namespace motoric::models::pi05
