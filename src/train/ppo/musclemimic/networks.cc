#include "train/ppo/musclemimic/networks.h"

#include <cmath>
#include <numbers>

#include "nn/weights.h"

namespace motoric::train::ppo::musclemimic {
namespace {

using nn::numbered;
using optim::orthogonal;

constexpr double hidden_gain = std::numbers::sqrt2;
/// For a layer whose output should begin near zero.
constexpr double quiet_gain = 0.01;

/// Adds layers one after another, each as wide at its input as the one before is at its output.
class Tower {
 public:
  Tower(optim::Blueprint& blueprint, const Architecture& net, std::string prefix,
        std::size_t inputs)
      : blueprint_(blueprint), net_(net), prefix_("params/" + std::move(prefix)), width_(inputs) {}

  void plain(const Recipe::Sizes& widths, std::string_view dense, std::string_view norm,
             const std::string& output, std::size_t outputs) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      normed(numbered(dense, i), numbered(norm, i), widths[i]);
    add_dense(output, outputs, quiet_gain);
  }

  /// A block for each pair of widths, and a tail for an odd one at the end.
  void residual(const Recipe::Sizes& widths, std::size_t outputs) {
    for (std::size_t k = 0; k < widths.size() / 2; ++k) {
      const auto part = [&](std::string_view name) { return numbered("block", k, name); };
      if (width_ != widths[2 * k + 1])
        blueprint_.dense(prefix_ + part("_proj"), width_, widths[2 * k + 1], orthogonal(1));
      normed(part("_layer0_dense"), part("_layer0_ln"), widths[2 * k]);
      normed(part("_layer1_dense"), part("_layer1_ln"), widths[2 * k + 1], quiet_gain);
      if (net_.has_gates)
        blueprint_.add(prefix_ + numbered("res_gate_", k), {1}, optim::constant(net_.gate));
    }
    if (widths.size() % 2 == 1) normed("tail_dense", "tail_ln", widths.back());
    add_dense("output", outputs, quiet_gain);
  }

  void recurrence() {
    normed("rnn_input", "rnn_input_ln", net_.rnn_input);
    const std::string cell = prefix_ + "rnn/cell/";
    width_ = net_.rnn_state;
    for (const char* gate : {"ir", "iz", "in"})
      blueprint_.dense(cell + gate, net_.rnn_input, width_, orthogonal(1));
    for (const char* gate : {"hr", "hz"})
      blueprint_.add(cell + gate + "/kernel", {width_, width_}, orthogonal(1));
    blueprint_.dense(cell + "hn", width_, width_, orthogonal(1));
  }

 private:
  void add_dense(const std::string& name, std::size_t outputs, double gain) {
    blueprint_.dense(prefix_ + name, width_, outputs, orthogonal(gain));
    width_ = outputs;
  }

  void normed(const std::string& dense, const std::string& norm, std::size_t outputs,
              double gain = hidden_gain) {
    add_dense(dense, outputs, gain);
    if (net_.has_layer_norm) blueprint_.layer_norm(prefix_ + norm, outputs);
  }

  optim::Blueprint& blueprint_;
  const Architecture& net_;
  std::string prefix_;
  std::size_t width_;
};

}  // namespace

optim::Blueprint design(const std::string& family, const Architecture& net,
                        std::size_t actor_inputs, std::size_t critic_inputs, std::size_t actions) {
  optim::Blueprint blueprint;
  const auto add = [&](const std::string& name, std::size_t inputs, const Recipe::Sizes& widths,
                       std::size_t outputs) {
    Tower tower(blueprint, net, name + (family == "recurrent_ppo" ? "_" : "/"), inputs);
    if (family == "residual_ppo") return tower.residual(widths, outputs);
    if (family == "mlp_ppo")
      return tower.plain(widths, "Dense_", "LayerNorm_", numbered("Dense_", widths.size()),
                         outputs);
    if (name == "actor") tower.recurrence();
    tower.plain(widths, "dense_", "dense_ln_", "output", outputs);
  };
  add("actor", actor_inputs, net.actor_layers, actions);
  add("critic", critic_inputs, net.critic_layers, 1);
  blueprint.add("params/log_std", {actions}, optim::constant(std::log(net.deviation)));
  return blueprint;
}

}  // namespace motoric::train::ppo::musclemimic
