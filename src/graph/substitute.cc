#include "graph/substitute.h"

#include "core/error.h"
#include "graph/primitives/loop.h"
#include "graph/rewrite.h"

namespace motoric::graph {

Values Substitution::operator()(const Values& results) const {
  Rewriter rewriter;
  for (const auto& node : sort_nodes(results)) {
    if (const auto* loop = node->as<Loop>()) {
      rewriter.replace(node, loop->apply_again(rewriter[node->inputs], *this));
    } else if (auto primitive = node->primitive->resized(sizes)) {
      rewriter.replace(node, apply(std::move(primitive), rewriter[node->inputs]));
    } else {
      rewriter.carry_over(node);
    }
    for (Value old{node}; old.index < node->shapes.size(); ++old.index) {
      const auto given = values.find(old);
      if (given == values.end()) continue;
      // Broadcasting could hide the difference, and give another function.
      if (given->second.shape() != resized(old.shape(), sizes)) {
        fail("a value of shape {} cannot stand for one of shape {}",
             format_dims(given->second.shape()), format_dims(resized(old.shape(), sizes)));
      }
      rewriter.replace(old, given->second);
    }
  }
  return rewriter[results];
}

Values call(const Function& function, const Values& arguments) {
  if (arguments.size() > function.parameters.size()) {
    fail("a function of {} parameters was given {} arguments", function.parameters.size(),
         arguments.size());
  }
  Substitution substitution;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i]) continue;
    const Dims& declared = function.parameters[i].shape();
    const Dims& given = arguments[i].shape();
    for (std::size_t axis = 0; axis < std::min(declared.size(), given.size()); ++axis) {
      const std::optional<std::size_t> named = declared[axis].as_axis();
      if (named && !substitution.sizes[*named]) substitution.sizes[*named] = given[axis];
    }
    if (resized(declared, substitution.sizes) != given) {
      fail("a parameter of shape {} was given {}", format_dims(declared), format_dims(given));
    }
    substitution.values[function.parameters[i]] = arguments[i];
  }
  return substitution(function.results);
}

}  // namespace motoric::graph
