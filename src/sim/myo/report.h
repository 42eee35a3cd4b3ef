#pragma once

#include "sim/myo/evaluation.h"

namespace motoric::sim::myo {

/// A table with a row for each clip and one for all, and a summary.
std::string report_text(const Request& request, const Evaluation& evaluation);
nlohmann::ordered_json report_json(const Request& request, const Evaluation& evaluation);

}  // namespace motoric::sim::myo
