#pragma once

#include "models/entry.h"
#include "models/traced/nodes.h"

namespace motoric::models::traced {

/// A leaf of the tree that was traced.
struct ListedWeight {
  std::string path;
  Shape shape;
  bool is_whole;  ///< it held integers or truths
};

/// Throws unless the document is a graph file of a known version.
std::vector<ListedWeight> list_weights(const Json& document, const std::string& file);

/// `surroundings` has a value for each of those, and no inputs yet.
Entry read_entry(const Json& document, const std::string& file, Surroundings surroundings);

}  // namespace motoric::models::traced
