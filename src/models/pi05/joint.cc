#include "models/pi05/joint.h"

#include "models/pi05/siglip.h"

namespace motoric::models::pi05 {

using namespace graph;
using namespace nn;

namespace {

/// The prefix model, a layer at a time.
class BatchPrefix {
 public:
  /// Masked rows reach no action, so they are right only if it `is_whole`.
  BatchPrefix(const Scope& policy, const Observation& observation, bool is_whole)
      : encoder_(policy / "PaliGemma" / "img"),
        gemma_(policy / "PaliGemma" / "llm", ""),
        is_whole_(is_whole) {
    const Value& images = observation.images;
    const Dim& batch = images.dim(0);
    const std::size_t views = images.dim(1).fixed();
    const Dims view{images.dim(2), images.dim(3), 3};
    const Value seen = encode(reshape(images, {batch * views, view[0], view[1], 3}));
    const std::size_t patches = seen.dim(1).fixed();

    Values rows{reshape(seen, {batch, views * patches, gemma_.row_size()})};
    Values masks{repeat_each(observation.image_mask, patches, 1)};
    if (is_whole && views < view_count) {
      const Value black = encode(zeros({1, view[0], view[1], 3}));
      rows.resize(1 + view_count - views, broadcast_to(black, with_axis(black.shape(), 0, batch)));
      masks.resize(rows.size(), zeros({batch, patches}));
    }
    rows.push_back(gemma_.embed(observation.tokens));
    masks.push_back(observation.token_mask);
    x_ = concatenate(rows, 1);
    valid_ = concatenate(masks, 1);
    positions_ = positions_of(valid_);
  }

  const Value& valid() const { return valid_; }

  // x ← x + Attn(norm(x)),   x ← x + MLP(norm(x))
  /// Gives the layer's keys and values. The rows also attend to those `others` that `seen` marks.
  KeysAndValues advance(std::size_t layer, const KeysAndValues& others = {},
                        const Value& seen = {}) {
    const Value y = rms_norm(gemma_.attention_norm(layer), x_).y;
    const Value q = gemma_.queries(layer, y, positions_);
    KeysAndValues own = gemma_.keys_and_values(layer, y, positions_);
    Value attended = seen
                         ? grouped_attention(q, joined(own, others), concatenate({valid_, seen}, 1))
                         : grouped_attention(q, own, valid_);
    if (is_whole_)
      attended =
          where(expand_dims(expand_dims(valid_, -1), -1), attended, gemma_.mean_value(own.v));
    x_ = x_ + gemma_.join_heads(layer, attended);
    x_ = x_ + gemma_.mlp(layer, rms_norm(gemma_.mlp_norm(layer), x_).y);
    return own;
  }

  Value run() {
    for (std::size_t layer = 0; layer < gemma_.sizes().depth; ++layer) advance(layer);
    return rms_norm(gemma_.final_norm(), x_).y;
  }

 private:
  Value encode(const Value& pixels) const {
    return encode_views(encoder_, pixels, gemma_.row_size());
  }

  Scope encoder_;
  Gemma gemma_;
  bool is_whole_;
  Value x_;
  Value valid_;
  Value positions_;
};

}  // namespace

Value hidden_states(const Scope& policy, const Observation& observation) {
  return BatchPrefix(policy, observation, true).run();
}

// xₜ = t·ε + (1 − t)·a,   loss = mean (v(xₜ, t) − (ε − a))²
Value flow_loss(const Scope& policy, const FlowSample& sample, const Condition& condition,
                bool shares_block) {
  BatchPrefix prefix(policy, sample.observation, false);
  const auto context = [&](std::size_t layer, const KeysAndValues& own) {
    if (!condition.tokens || !shares_block) return prefix.advance(layer);
    const std::size_t count = condition.tokens.dim(1).fixed();
    return prefix.advance(layer, {slice(own.k, 1, 0, count), slice(own.v, 1, 0, count)},
                          repeat_each(expand_dims(condition.is_given, 1), count, 1));
  };
  const Expert expert(policy, context, prefix.valid(), sample.state, condition);
  const Value t = expand_dims(expand_dims(sample.time, -1), -1);
  const Value v = expert.velocity_at(t * sample.noise + (1 - t) * sample.actions, sample.time);
  return mean(square(v - (sample.noise - sample.actions)), -1);
}

}  // namespace motoric::models::pi05
