#pragma once

#include "motoric/controller.h"

namespace motoric::flight {

/// Its enumerator's name, which logs and reports store. `describe`'s words may change.
const char* name_of(Mode mode) noexcept;
const char* name_of(Fault fault) noexcept;

}  // namespace motoric::flight
