#include "models/pi05/expert.h"

#include <cmath>
#include <numbers>
#include <utility>

namespace motoric::models::pi05 {

using namespace graph;
using namespace nn;

namespace {

// φ(t) = [sin 2πt/pᵢ, cos 2πt/pᵢ], with periods from 0.004 to 4 in equal ratios
Value embed_time(const Value& t, std::size_t size) {
  const std::size_t half = size / 2;
  const Value frequencies = tabulate(half, [&](std::size_t i) {
    const double along = i == 0 ? 0 : static_cast<double>(i) / static_cast<double>(half - 1);
    return 2 * std::numbers::pi / (0.004 * std::pow(1000, along));
  });
  const Value angles = expand_dims(t, -1) * frequencies;
  return concatenate({sin(angles), cos(angles)}, -1);
}

Value all_present(const Value& rows) {
  return broadcast_to(scalar(1), without_axis(rows.shape(), -1));
}

/// Each block of queries attends to the valid keys up to its own end, and the last ends with them.
Value attend_by_blocks(const Value& q, const KeysAndValues& context, const Value& valid,
                       const Values& blocks) {
  const std::size_t before = width(valid) - q.dim(1).fixed();
  Values attended;
  std::size_t end = 0;
  for (const Value& block : blocks) {
    const std::size_t begin = std::exchange(end, end + block.dim(1).fixed());
    const Value seen = valid * greater(static_cast<double>(before + end), iota(valid.dim(1)));
    attended.push_back(grouped_attention(slice(q, 1, begin, end), context, seen));
  }
  return concatenate(attended, 1);
}

Expert::Context read_from(const KeysAndValues& cache) {
  return [cache](std::size_t layer, const KeysAndValues& /*own*/) {
    const auto pick = [&](const Value& all) { return squeeze(slice(all, 1, layer, layer + 1), 1); };
    return KeysAndValues{pick(cache.k), pick(cache.v)};
  };
}

}  // namespace

Expert::Expert(Scope policy, const Prefix& prefix, const Value& state, const Condition& condition)
    : Expert(std::move(policy), read_from(prefix.cache), prefix.valid, state, condition) {}

Expert::Expert(Scope policy, Context context, Value valid, const Value& state,
               const Condition& condition)
    : policy_(std::move(policy)),
      gemma_(policy_ / "PaliGemma" / "llm", "_1"),
      context_(std::move(context)),
      valid_(std::move(valid)) {
  if (gemma_.sizes() != Gemma(policy_ / "PaliGemma" / "llm", "").sizes()) {
    (policy_ / "PaliGemma" / "llm" / "layers")
        .refuse("has an expert whose depth or heads are not the prefix model's, as they must be");
  }
  if (condition.tokens) {
    leading_.push_back(condition.tokens);
    leading_masks_.push_back(all_present(condition.tokens) * expand_dims(condition.is_given, 1));
  }
  if (!is_pi05(policy_)) {
    leading_.push_back(expand_dims(dense(policy_ / "state_proj", state, gemma_.row_size()), 1));
    leading_masks_.push_back(all_present(leading_.back()));
  }
}

// x ← x − v(x, t) / steps. The times are constants, so all that they alone decide is folded, and
// the weights of the adaptive norms take no memory.
Value Expert::sample(const Value& noise, std::size_t steps, const Guide& guide) const {
  const auto dt = static_cast<float>(-1 / static_cast<double>(steps));
  std::vector<float> times{1};
  while (times.size() < steps) times.push_back(times.back() + dt);  // rounded as the original's are
  Values sequences = describe_time(constant({steps}, times));
  if (guide.target) sequences.push_back(constant({steps, 1}, times));
  const auto step = [&](const Values& x, const Values& time) {
    const Value v = velocity(x[0], time);
    if (!guide.target) return Scanned{{x[0] + dt * v}};
    // Guidance counts time the other way.
    return Scanned{{x[0] - dt * guide_velocity(guide, x[0], 0 - v, 1 - time.back())}};
  };
  return scan({noise}, sequences, step).carry[0];
}

Value Expert::velocity_at(const Value& x, const Value& t) const {
  return velocity(x, describe_time(expand_dims(t, 1)));
}

// cond = silu(time_mlp_out(silu(time_mlp_in(φ(t))))),   modulation = Dense_0(cond)
Values Expert::describe_time(const Value& t) const {
  const Value embedding = embed_time(t, gemma_.row_size());
  if (!is_pi05(policy_)) return {embedding};
  const Value cond =
      silu(dense(policy_ / "time_mlp_out", silu(dense(policy_ / "time_mlp_in", embedding))));
  Values modulations;
  const auto modulate = [&](const Scope& norm) {
    modulations.push_back(dense(norm / "Dense_0", cond, 3 * gemma_.row_size()));
  };
  for (std::size_t layer = 0; layer < gemma_.sizes().depth; ++layer) {
    modulate(gemma_.attention_norm(layer));
    modulate(gemma_.mlp_norm(layer));
  }
  modulate(gemma_.final_norm());
  return modulations;
}

Value Expert::embed_actions(const Value& x, const Values& time) const {
  Value rows = dense(policy_ / "action_in_proj", x, gemma_.row_size());
  if (is_pi05(policy_)) return rows;
  const Value both = concatenate({rows, broadcast_to(time[0], rows.shape())}, -1);
  return dense(policy_ / "action_time_mlp_out", silu(dense(policy_ / "action_time_mlp_in", both)),
               gemma_.row_size());
}

// x ← x + g ⊙ Attn(norm(x)),   x ← x + g ⊙ MLP(norm(x)),   over the cache and then its own rows
Value Expert::velocity(const Value& actions, const Values& time) const {
  Values blocks = leading_;
  Values masks = leading_masks_;
  blocks.push_back(embed_actions(actions, time));
  masks.push_back(all_present(actions));
  const Value present = concatenate(masks, 1);
  const Value valid = concatenate({valid_, present}, 1);
  const Value positions = expand_dims(sum(valid_, 1), 1) + positions_of(present);

  auto modulation = time.begin();
  const auto norm = [&](const Scope& weights, const Value& rows) {
    return rms_norm(weights, rows, is_pi05(policy_) ? *modulation++ : Value());
  };
  Value x = concatenate(blocks, 1);
  for (std::size_t layer = 0; layer < gemma_.sizes().depth; ++layer) {
    const Normed first = norm(gemma_.attention_norm(layer), x);
    const KeysAndValues own = gemma_.keys_and_values(layer, first.y, positions);
    const Value attended = attend_by_blocks(gemma_.queries(layer, first.y, positions),
                                            joined(context_(layer, own), own), valid, blocks);
    x = x + first.gated(gemma_.join_heads(layer, attended));
    const Normed second = norm(gemma_.mlp_norm(layer), x);
    x = x + second.gated(gemma_.mlp(layer, second.y));
  }
  const std::size_t rows = x.dim(1).fixed();
  const Value own = slice(x, 1, rows - actions.dim(1).fixed(), rows);
  return dense(policy_ / "action_out_proj", norm(gemma_.final_norm(), own).y, width(actions));
}

}  // namespace motoric::models::pi05
