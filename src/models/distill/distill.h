#pragma once

#include "models/family.h"

namespace motoric::models::distill {

extern const Family distill;

}  // namespace motoric::models::distill
