#pragma once

#include <string>

#include "checkpoint/orbax/outline.h"

namespace motoric::cli {

/// What `inspect` prints for a lone metadata file.
void inspect_outline(const std::string& path, const orbax::Outline& outline, bool as_json);

}  // namespace motoric::cli
