#include "train/footprint.h"

#include <algorithm>
#include <array>

#include "core/machine.h"
#include "core/text.h"

namespace motoric::train {

void check_footprint(const Context& context, const std::vector<Leaf>& weights, std::size_t width,
                     Samples rollout, Samples minibatch, std::string_view rollouts_name) {
  std::size_t parameters = 0;
  std::size_t outputs = 0;
  for (const Leaf& leaf : weights) {
    parameters += element_count(leaf.shape);
    if (leaf.shape.size() == 2) outputs += leaf.shape[1];
  }

  struct Part {
    double bytes;
    std::string_view name;
    std::string_view cure;
  };
  // Each of this machine's processes has all the weights, and its share of the samples.
  const optim::Cluster& cluster = context.cluster;
  const auto bytes = [&](std::uint64_t rows, std::size_t columns) {
    return static_cast<double>(rows) *
           static_cast<double>(columns * sizeof(float) * cluster.neighbours());
  };
  const std::array parts{
      Part{bytes(3, parameters), "the weights", "give fewer or narrower layers"},
      Part{bytes(rollout.count / cluster.size(), width), rollouts_name, rollout.cure},
      Part{bytes(minibatch.count / cluster.size(), outputs), "a minibatch", minibatch.cure}};
  const double needed = parts[0].bytes + parts[1].bytes + parts[2].bytes;
  const std::size_t installed = installed_memory();
  if (needed <= static_cast<double>(installed)) return;

  const Part& largest = *std::ranges::max_element(parts, {}, &Part::bytes);
  fail("{}: this needs over {} of memory, most of it for {}, and the machine has {}; {}",
       context.recipe.file().string(),
       format_bytes(static_cast<std::size_t>(std::min(needed, 1e19))), largest.name,
       format_bytes(installed), largest.cure);
}

}  // namespace motoric::train
