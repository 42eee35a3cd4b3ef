#pragma once

#include "models/family.h"

namespace motoric::models::pi05 {

/// What openpi keeps in its source, under the name of a configuration, and not with the weights.
struct Config {
  std::size_t action_horizon;
  std::size_t max_token_len;
  std::size_t num_steps;
};

/// Also settles `config` and `discrete_state_input`, which shape a prompt.
Config read_config(const Source& source, bool is_pi05);

}  // namespace motoric::models::pi05
