#pragma once

#include "models/entry.h"
#include "nn/guidance.h"

namespace motoric::models {

/// An entry that gives chunks has a twin for real-time chunking, whose name ends in this.
constexpr std::string_view guided_ending = "_guided";

/// The twin's two further inputs. Left out, they guide nowhere.
inline nn::Guide guide_inputs(Entry& entry, const graph::Dims& chunk) {
  return {entry.optional_input("target", chunk, 0),
          entry.optional_input("target_weights", without_axis(chunk, -1), 0)};
}

}  // namespace motoric::models
