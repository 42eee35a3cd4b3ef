#include "graph/rewrite.h"

#include <algorithm>

namespace motoric::graph {

Value Rewriter::operator[](const Value& old) const {
  const auto found = replacements_.find(old);
  return found == replacements_.end() ? old : found->second;
}

Values Rewriter::operator[](const Values& old) const {
  Values values(old.size());
  std::ranges::transform(old, values.begin(), [&](const Value& value) { return (*this)[value]; });
  return values;
}

void Rewriter::replace(const Value& old, Value replacement) {
  replacements_[old] = std::move(replacement);
}

void Rewriter::replace(const std::shared_ptr<const Node>& old, const Values& replacements) {
  for (std::size_t index = 0; index < replacements.size(); ++index) {
    replace({old, index}, replacements[index]);
  }
}

void Rewriter::carry_over(const std::shared_ptr<const Node>& old) {
  Values inputs = (*this)[old->inputs];
  if (inputs != old->inputs) replace(old, apply(old->primitive, std::move(inputs)));
}

}  // namespace motoric::graph
