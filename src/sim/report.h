#pragma once

#include "core/json.h"
#include "sim/simulate.h"

namespace motoric::sim {

/// A run's results, as lines for a person to read.
std::string report_text(const Request& request, const Summary& summary);
nlohmann::ordered_json report_json(const Request& request, const Summary& summary);

}  // namespace motoric::sim
