#include "optim/optimizer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/denormals.h"

namespace motoric::optim {
namespace {

constexpr double adam_beta1 = 0.9;

/// The chain that holds Adam's state, and the one that holds Muon's.
std::string adam_chain(bool is_muon) {
  return is_muon ? "opt_state/inner_state/1/inner_states/adam/inner_state"
                 : "opt_state/inner_state/1";
}
constexpr std::string_view muon_chain = "opt_state/inner_state/1/inner_states/muon/inner_state";

void increment(std::int32_t& count) {
  if (count < std::numeric_limits<std::int32_t>::max()) ++count;
}

/// The corrected momentum at step t is of_mu·mu + of_g·g.
struct Correction {
  Correction(double beta, std::int32_t t, bool nesterov)
      : of_mu(nesterov ? beta / (1 - std::pow(beta, t + 1.0)) : 1 / (1 - std::pow(beta, t))),
        of_g(nesterov ? (1 - beta) / (1 - std::pow(beta, t)) : 0) {}

  double of_mu;
  double of_g;
};

}  // namespace

Optimizer::Optimizer(const OptimizerSettings& settings, const Variables& weights,
                     kernels::Team& team, Cluster& cluster)
    : settings_(settings),
      weights_(weights),
      arithmetic_{team},
      cluster_(cluster),
      owners_(weights.size()),
      mu_(weights.leaves()) {
  std::vector<Leaf> adams;
  std::vector<Shape> matrices;
  std::size_t largest = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (is_muons(i)) {
      matrices.push_back(weights.leaves()[i].shape);
      largest = std::max(largest, weights[i].size());
    } else {
      adams.push_back(weights.leaves()[i]);
      adams_.push_back(i);
    }
  }
  nu_ = Variables(adams);
  momentum_ = kernels::Memory(largest);
  orthogonalise_.emplace(matrices, arithmetic_);
  share_out_matrices();
}

/// From the costliest down, each goes to the process that has the least to do so far.
void Optimizer::share_out_matrices() {
  std::vector<std::pair<std::size_t, std::size_t>> costs;
  for (std::size_t leaf = 0; leaf < weights_.size(); ++leaf) {
    if (!is_muons(leaf)) continue;
    const auto [rows, columns] = std::ranges::minmax(weights_.leaves()[leaf].shape);
    costs.emplace_back(rows * rows * (3 * columns + rows), leaf);
  }
  std::ranges::sort(costs, std::greater());
  std::vector<std::size_t> loads(cluster_.size());
  for (const auto& [cost, leaf] : costs) {
    owners_[leaf] = std::ranges::min_element(loads) - loads.begin();
    loads[owners_[leaf]] += cost;
  }
}

bool Optimizer::is_muons(std::size_t leaf) const {
  return settings_.muon && weights_.leaves()[leaf].shape.size() == 2;
}

Optimizer::Step Optimizer::step(const Variables& gradient, double scale) {
  const kernels::FlushDenormals flush;
  const std::span<const float> g = gradient.all();
  // Processors with other vectors round this sum otherwise, and their weights would drift apart.
  const double norm = cluster_.agree(scale * std::sqrt(arithmetic_.dot(g, g)));
  last_finite_ = std::isfinite(norm) || find_non_finite(g) == g.size();
  if (!last_finite_) {
    increment(notfinite_count_);
    increment(total_notfinite_);
    return {norm, settings_.schedule.rate(schedule_position()), false};
  }
  notfinite_count_ = 0;

  if (const std::optional<double> most = settings_.max_gradient_norm; most && norm >= *most)
    scale *= *most / norm;
  const double rate = begin_step(adam_);
  step_adam(gradient, scale, rate);
  if (settings_.muon) step_muon(gradient, scale, begin_step(muon_));
  return {norm, rate, true};
}

/// Counts the step, and gives its rate.
double Optimizer::begin_step(Counts& counts) const {
  const double rate = settings_.schedule.rate(counts.scheduled);
  increment(counts.moments);
  if (settings_.schedule.kind != Schedule::Kind::constant) increment(counts.scheduled);
  return rate;
}

void Optimizer::step_adam(const Variables& gradient, double scale, double rate) {
  const Correction correction(adam_beta1, adam_.moments,
                              settings_.muon && settings_.muon->nesterov);
  const double adam_beta2 = settings_.adam_beta2;
  const auto narrow = [](double value) { return static_cast<float>(value); };
  const kernels::AdamStep step{.scale = narrow(scale),
                               .one_less_beta1 = narrow(1 - adam_beta1),
                               .one_less_beta2 = narrow(1 - adam_beta2),
                               .of_mu = narrow(correction.of_mu),
                               .of_g = narrow(correction.of_g),
                               .of_nu = narrow(1 / (1 - std::pow(adam_beta2, adam_.moments))),
                               .epsilon = narrow(settings_.adam_epsilon),
                               .decay = narrow(settings_.adam_weight_decay),
                               .rate = narrow(rate)};
  for (std::size_t own = 0; own < adams_.size(); ++own) {
    const std::size_t leaf = adams_[own];
    arithmetic_.in_pieces(nu_[own].size(), [&](std::size_t i, std::size_t count) {
      arithmetic_.isa.adam(step, &gradient[leaf][i], &mu_[leaf][i], &nu_[own][i],
                           &weights_[leaf][i], count);
    });
  }
}

// mu ← β·mu + (1 − β)·g,   X = NewtonSchulz(m̂),   p ← p − rate·(X·√max(1, out/in) + decay·p)
void Optimizer::step_muon(const Variables& gradient, double scale, double rate) {
  const OptimizerSettings::Muon& muon = *settings_.muon;
  const Correction correction(muon.beta, muon_.moments, muon.nesterov);
  for (std::size_t leaf = 0; leaf < weights_.size(); ++leaf) {
    if (!is_muons(leaf)) continue;
    const Shape& shape = weights_.leaves()[leaf].shape;
    const std::span momentum(momentum_.data(), mu_[leaf].size());
    arithmetic_.blend(muon.beta, mu_[leaf], (1 - muon.beta) * scale, gradient[leaf], mu_[leaf]);
    if (owners_[leaf] != cluster_.rank()) continue;
    arithmetic_.blend(correction.of_mu, mu_[leaf], correction.of_g * scale, gradient[leaf],
                      momentum);

    const std::span<const float> x =
        (*orthogonalise_)(momentum, shape, ns_coefficients_, muon.ns_steps);
    const double dual_norm = muon.adaptive ? arithmetic_.dot(momentum, x) : 1;
    const double gain =
        std::sqrt(std::max(1.0, static_cast<double>(shape[1]) / static_cast<double>(shape[0])));
    // The decay is added to the update first, since 1 − rate·decay may round to 1.
    arithmetic_.blend(dual_norm * gain, x, muon.weight_decay, weights_[leaf], momentum);
    arithmetic_.blend(1, weights_[leaf], -rate, momentum, weights_[leaf]);
  }
  for (std::size_t leaf = 0; leaf < weights_.size(); ++leaf) {
    if (is_muons(leaf)) cluster_.broadcast(std::as_writable_bytes(weights_[leaf]), owners_[leaf]);
  }
}

void Optimizer::describe(LiveTree& tree, const Naming& naming) {
  // Each half of Muon's state has an empty node for each leaf of the other half.
  const auto add_moment = [&](const Path& root, const Variables& values, bool of_muon) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      const Leaf& leaf = weights_.leaves()[i];
      if (is_muons(i) == of_muon) {
        tree.add(root / naming(leaf.path), values.find(join_path(leaf.path)), leaf.shape);
      } else {
        tree.add_none(root / naming(leaf.path));
      }
    }
  };
  const auto add_schedule = [&](const Path& path, Counts& counts) {
    if (settings_.schedule.kind == Schedule::Kind::constant) return tree.add_none(path);
    tree.add(path / path_of("count"), counts.scheduled);
  };

  tree.add(path_of("opt_state/notfinite_count"), notfinite_count_);
  tree.add(path_of("opt_state/last_finite"), last_finite_);
  tree.add(path_of("opt_state/total_notfinite"), total_notfinite_);
  tree.add_none(path_of("opt_state/inner_state/0"));

  const Path adam = path_of(adam_chain(settings_.muon.has_value()));
  tree.add(adam / path_of("0/count"), adam_.moments);
  add_moment(adam / path_of("0/mu"), mu_, false);
  add_moment(adam / path_of("0/nu"), nu_, false);
  tree.add_none(adam / path_of("1"));
  add_schedule(adam / path_of("2"), adam_);
  if (!settings_.muon) return;

  const Path muon = path_of(muon_chain);
  tree.add(muon / path_of("0/count"), muon_.moments);
  add_moment(muon / path_of("0/mu"), mu_, true);
  tree.add(muon / path_of("0/ns_coeffs"), std::span<float>(ns_coefficients_), {3});
  tree.add_none(muon / path_of("1"));
  tree.add_none(muon / path_of("2"));
  add_schedule(muon / path_of("3"), muon_);
}

std::optional<Optimizer::Saved> Optimizer::recognise(const Checkpoint& checkpoint) {
  for (const bool is_muon : {false, true}) {
    if (find_leaf(checkpoint, adam_chain(is_muon) + "/0/count") == nullptr) continue;
    return Saved{is_muon, find_leaf(checkpoint, adam_chain(is_muon) + "/2/count") != nullptr};
  }
  return std::nullopt;
}

bool Optimizer::restore(const Checkpoint& checkpoint, const Naming& naming) {
  const std::optional<Saved> saved = recognise(checkpoint);
  if (!saved || saved->is_muon != settings_.muon.has_value()) return false;
  LiveTree tree;
  describe(tree, naming);
  tree.restore(checkpoint, [&](const std::string& path) {
    const bool is_schedule = path.ends_with("/2/count") || path.ends_with("/3/count");
    return is_schedule && !saved->has_schedule ? "" : path;
  });
  return true;
}

}  // namespace motoric::optim
