// Back-propagation through time. The loop runs forwards once more, keeping those values of each
// turn that its gradient needs (a pass merges that run with the first). Then a second loop takes
// the cotangents through the turns in the other direction.

#include <algorithm>

#include "graph/gradient.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"

namespace motoric::graph {
namespace {

/// The place of `value` in `list`, to which it is added if need be.
std::size_t place_in(Values& list, const Value& value) {
  const auto place = static_cast<std::size_t>(std::ranges::find(list, value) - list.begin());
  if (place == list.size()) list.push_back(value);
  return place;
}

/// One turn's part of the cotangent of a value that all turns share: Σ aᵀ·b, and the rest. The
/// products are left for after the loop, where all the turns make one large product.
struct SharedCotangent {
  std::vector<std::pair<Value, Value>> products;
  Value rest;

  void add(const Value& term) {
    const Values& inputs = term.node->inputs;
    const auto* operation = term.node->as<Elementwise>();
    const auto* product = term.node->as<MatMul>();
    const auto* turned = product != nullptr ? inputs[0].node->as<Transpose>() : nullptr;
    if (operation != nullptr && operation->op == Op::add &&
        inputs[0].shape() == inputs[1].shape()) {
      for (const Value& input : inputs) add(input);
    } else if (turned != nullptr && product->slides.empty() && turned->order == Shape{1, 0}) {
      products.emplace_back(inputs[0].node->inputs[0], inputs[1]);
    } else {
      rest = rest ? rest + term : term;
    }
  }
};

class ScanGradient {
 public:
  ScanGradient(const Scan& scan, const Backward& backward)
      : scan_(scan),
        backward_(backward),
        inputs_(backward.node->inputs),
        first_shared_(scan.carries + scan.sequences),
        shared_(inputs_.size()) {
    differentiate_turn();
    part_turn();
    run_forwards();
    run_backwards();
  }

  Values of_inputs() const {
    Values cotangents(inputs_.size());
    auto total = backwards_.carry.begin();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (i < scan_.carries || shared_[i].rest) cotangents[i] = *total++;
      if (i >= scan_.carries && i < first_shared_ && pulled_[i])
        cotangents[i] = stacked_.at(pulled_[i]);
      for (const auto& [a, b] : shared_[i].products) {
        const Value product = matmul(swap_axes(all_rows(a), 0, 1), all_rows(b));
        cotangents[i] = cotangents[i] ? cotangents[i] + product : product;
      }
    }
    return cotangents;
  }

 private:
  void differentiate_turn() {
    const Function& body = scan_.body;
    for (std::size_t i = 0; i < body.results.size(); ++i) {
      seeds_.push_back(i < scan_.carries || backward_.dy(i) ? parameter(body.results[i].shape())
                                                            : Value());
    }
    Values sources = body.parameters;
    for (std::size_t i = scan_.carries; i < sources.size(); ++i) {
      if (!backward_.wanted[i]) sources[i] = {};
    }
    pulled_ = pull_back(body.results, seeds_, sources);

    for (std::size_t i = 0; i < pulled_.size(); ++i) {
      if (i < scan_.carries) {
        carried_.push_back(pulled_[i] ? pulled_[i] : zeros(inputs_[i].shape()));
      } else if (pulled_[i] && i < first_shared_) {
        place_in(to_stack_, pulled_[i]);
      } else if (pulled_[i]) {
        shared_[i].add(pulled_[i]);
        if (shared_[i].rest) carried_.push_back(shared_[i].rest);
        for (const auto& [a, b] : shared_[i].products) {
          place_in(to_stack_, a);
          place_in(to_stack_, b);
        }
      }
    }
  }

  /// What changes with the turn but depends on no cotangent is computed on the way forwards.
  void part_turn() {
    Values results = carried_;
    results.insert(results.end(), to_stack_.begin(), to_stack_.end());
    const Nodes nodes = sort_nodes(results);
    const auto own = scan_.body.parameters.begin();
    const Dependents varying(nodes, {own, own + static_cast<std::ptrdiff_t>(first_shared_)});
    const Dependents late(nodes, seeds_);
    const auto is_early = [&](const Value& value) {
      return varying.contains(value) && !late.contains(value);
    };

    Values needed = carried_;
    for (const auto& node : nodes) {
      if (late.contains({node}))
        needed.insert(needed.end(), node->inputs.begin(), node->inputs.end());
    }
    for (const Value& value : needed) {
      if (is_early(value)) place_in(residuals_, value);
    }
    stacked_early_ = residuals_;
    for (const Value& value : to_stack_)
      place_in(is_early(value) ? stacked_early_ : stacked_late_, value);
  }

  void run_forwards() {
    for (std::size_t i = scan_.carries; i < first_shared_; ++i)
      stacked_[scan_.body.parameters[i]] = inputs_[i];
    Function body = scan_.body;
    for (const Value& value : stacked_early_) {
      if (!stacked_.contains(value)) body.results.push_back(value);
    }
    const Values outputs = apply(scan_.with_body(body), inputs_);
    for (std::size_t i = scan_.body.results.size(); i < outputs.size(); ++i)
      stacked_[body.results[i]] = outputs[i];
  }

  void run_backwards() {
    Values carry;
    for (std::size_t i = 0; i < carried_.size(); ++i) {
      carry.push_back(i < scan_.carries && backward_.dy(i) ? backward_.dy(i)
                                                           : zeros(carried_[i].shape()));
    }
    Values placeholders = residuals_;
    Values sequences;
    for (const Value& residual : residuals_) sequences.push_back(stacked_.at(residual));
    for (std::size_t i = scan_.carries; i < seeds_.size(); ++i) {
      if (!seeds_[i]) continue;
      placeholders.push_back(seeds_[i]);
      sequences.push_back(backward_.dy(i));
    }
    if (sequences.empty()) sequences.push_back(iota(inputs_[scan_.carries].dim(0)));

    const auto turn = [&](const Values& so_far, const Values& elements) {
      Substitution bound;
      for (std::size_t i = 0; i < scan_.carries; ++i) bound.values[seeds_[i]] = so_far[i];
      for (std::size_t i = 0; i < placeholders.size(); ++i)
        bound.values[placeholders[i]] = elements[i];
      for (std::size_t i = first_shared_; i < inputs_.size(); ++i)
        bound.values[scan_.body.parameters[i]] = inputs_[i];

      Values results = carried_;
      results.insert(results.end(), stacked_late_.begin(), stacked_late_.end());
      results = bound(results);
      for (std::size_t i = scan_.carries; i < so_far.size(); ++i)
        results[i] = so_far[i] + results[i];
      const auto split = results.begin() + std::ssize(so_far);
      return Scanned{{results.begin(), split}, {split, results.end()}};
    };
    const bool went_forwards = scan_.direction == Direction::forwards;
    backwards_ = graph::scan(carry, sequences, turn,
                             went_forwards ? Direction::backwards : Direction::forwards);
    for (std::size_t i = 0; i < stacked_late_.size(); ++i)
      stacked_[stacked_late_[i]] = backwards_.outputs[i];
  }

  /// A turn's matrix, with those of all the turns one below the other.
  Value all_rows(const Value& matrix) const {
    const Value& all = stacked_.at(matrix);
    return reshape(all, {all.dim(0) * all.dim(1), all.dim(2)});
  }

  const Scan& scan_;
  const Backward& backward_;
  const Values& inputs_;
  std::size_t first_shared_;

  // Values of one turn.
  Values seeds_;                         ///< stand for the cotangents of the body's results
  Values pulled_;                        ///< the cotangents of its parameters
  std::vector<SharedCotangent> shared_;  ///< by parameter
  Values carried_;                       ///< the carries' cotangents, then each `rest` to be summed
  Values to_stack_;                      ///< needed for all the turns, after the loops
  Values residuals_;                     ///< pass from the first loop to the second
  Values stacked_early_;                 ///< by the first loop
  Values stacked_late_;                  ///< by the second

  ValueMap<Value> stacked_;
  Scanned backwards_;
};

}  // namespace

Values Scan::gradient(const Backward& backward) const {
  return ScanGradient(*this, backward).of_inputs();
}

}  // namespace motoric::graph
