#include "models/pi05/prefix.h"

#include "graph/cpu/precompute.h"
#include "models/pi05/siglip.h"

namespace motoric::models::pi05 {

using namespace graph;
using namespace nn;

namespace {

/// One observation, with no batch axis.
class PrefixModel {
 public:
  PrefixModel(const Scope& paligemma, Observation observation, Value is_corrected)
      : encoder_(paligemma / "img"),
        gemma_(paligemma / "llm", ""),
        observation_(std::move(observation)),
        is_corrected_(std::move(is_corrected)),
        patches_((encoder_ / "pos_embedding").shape(3)[1]),
        valid_(concatenate(
            {repeat_each(observation_.image_mask, patches_, 0), observation_.token_mask}, 0)),
        positions_(positions_of(valid_)) {}

  /// The keys, the values, which rows are valid, and the hidden states.
  Values run() const {
    const Value wanted = is_corrected_ ? maximum(valid_, is_corrected_ * is_distinct()) : valid_;
    const std::size_t depth = gemma_.sizes().depth;
    Value x = concatenate({embed_views(), gemma_.embed(observation_.tokens)}, 0);
    Values keys;
    Values values;
    for (std::size_t layer = 0; layer < depth; ++layer) {
      const KeysAndValues own = keys_and_values(layer, x, wanted);
      keys.push_back(expand_dims(own.k, 0));
      values.push_back(expand_dims(own.v, 0));
      // The rest of the last layer leads to the hidden states alone.
      const bool is_optional = layer + 1 == depth && is_corrected_;
      x = advance(layer, x, own, is_optional ? wanted * is_corrected_ : wanted);
    }
    return {concatenate(keys, 0), concatenate(values, 0), valid_,
            rms_norm(gemma_.final_norm(), x).y};
  }

 private:
  Value embed_views() const {
    const auto encode = [&](const Value& pixels) {
      return encode_views(encoder_, pixels, gemma_.row_size());
    };
    const auto encode_where = [&](const Value& wanted) {
      return map_where(wanted, {observation_.images},
                       [&](const Values& some) { return Values{encode(some[0])}; })[0];
    };
    const Dims shape{view_count * patches_, gemma_.row_size()};
    if (!is_corrected_) return reshape(encode_where(observation_.image_mask), shape);

    // An absent camera's view is black, and so always has the same rows.
    const Value is_lit = greater(sum(flatten(observation_.images, 1), -1), 0);
    const Value lit = encode_where(is_lit * maximum(observation_.image_mask, is_corrected_));
    const Value black =
        cpu::precompute(encode, zeros(with_axis(observation_.images.shape(), 0, 1)));
    return reshape(where(reshape(is_lit, {view_count, 1, 1}), lit, black), shape);
  }

  /// A masked row attends to all alike, wherever it is. So after a masked token, one more of the
  /// same goes the same way through every layer, and the first stands for all the padding.
  Value is_distinct() const {
    const auto& [images, image_mask, tokens, token_mask] = observation_;
    const std::size_t count = width(tokens);
    Values parts{broadcast_to(scalar(1), {view_count * patches_ + 1})};
    if (count > 1) {
      const Value change = abs(slice(tokens, 0, 1, count) - slice(tokens, 0, 0, count - 1));
      parts.push_back(greater(change + slice(token_mask, 0, 0, count - 1), 0));
    }
    return concatenate(parts, 0);
  }

  KeysAndValues keys_and_values(std::size_t layer, const Value& x, const Value& wanted) const {
    const Values both = map_where(wanted, {x, positions_}, [&](const Values& rows) {
      const Value y = rms_norm(gemma_.attention_norm(layer), rows[0]).y;
      const auto [k, v] = gemma_.keys_and_values(layer, y, rows[1]);
      return Values{k, v};
    });
    return {both[0], both[1]};
  }

  // x ← x + Attn(norm(x)),   x ← x + MLP(norm(x)).
  Value advance(std::size_t layer, const Value& all, const KeysAndValues& context,
                const Value& wanted) const {
    const Value mean_value = gemma_.mean_value(context.v);
    return map_where(wanted, {all, positions_, valid_}, [&](const Values& rows) {
      Value x = rows[0];
      const Value q = gemma_.queries(layer, rms_norm(gemma_.attention_norm(layer), x).y, rows[1]);
      Value attended = grouped_attention(q, context, valid_);
      if (is_corrected_) attended = where(reshape(rows[2], {x.dim(0), 1, 1}), attended, mean_value);
      x = x + gemma_.join_heads(layer, attended);
      return Values{x + gemma_.mlp(layer, rms_norm(gemma_.mlp_norm(layer), x).y)};
    })[0];
  }

  Scope encoder_;
  Gemma gemma_;
  Observation observation_;
  Value is_corrected_;
  std::size_t patches_;  ///< in a view
  Value valid_;
  Value positions_;
};

}  // namespace

// One sample's rows are enough to keep the kernels busy, and each has other rows to leave out.
Prefix read_observation(const Scope& paligemma, const Observation& observation,
                        const Value& is_corrected) {
  Values samples{observation.images, observation.image_mask, observation.tokens,
                 observation.token_mask};
  if (is_corrected) samples.push_back(is_corrected);
  const Values all = scan({}, samples, [&](const Values&, const Values& one) {
                       const PrefixModel model(paligemma, {one[0], one[1], one[2], one[3]},
                                               is_corrected ? one[4] : Value());
                       Values results = model.run();
                       if (!is_corrected) results.pop_back();
                       return Scanned{{}, results};
                     }).outputs;
  return {{all[0], all[1]}, all[2], is_corrected ? all[3] : Value()};
}

}  // namespace motoric::models::pi05
