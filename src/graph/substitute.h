#pragma once

#include "graph/graph.h"

namespace motoric::graph {

/// Builds a graph again, with other values in the place of some and other sizes for named axes. It
/// reaches into loops, and hoists from them what is no longer constant.
struct Substitution {
  ValueMap<Value> values;
  Resizing sizes;

  Values operator()(const Values& results) const;
};

/// The function's results for these arguments, whose shapes give its named axes their sizes. The
/// argument of a parameter that no result depends on may be absent.
Values call(const Function& function, const Values& arguments);

}  // namespace motoric::graph
