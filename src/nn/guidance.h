#pragma once

// Real-time chunking (Black, Galliker and Levine, arXiv 2506.07339), which steers a flow towards
// the actions that a robot already has.

#include "graph/graph.h"

namespace motoric::nn {

struct Guide {
  graph::Value target;   ///< [batch, rows, actions]; absent for no guidance
  graph::Value weights;  ///< [batch, rows]
};

/// Corrects the velocity u, which is a function of x, of a flow from noise at τ = 0 to data at 1.
graph::Value guide_velocity(const Guide& guide, const graph::Value& x, const graph::Value& u,
                            const graph::Value& tau);

}  // namespace motoric::nn
