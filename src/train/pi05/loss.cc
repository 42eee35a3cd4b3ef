#include "train/pi05/loss.h"

#include "models/pi05/joint.h"
#include "models/pi05/siglip.h"

namespace motoric::train::pi05 {
namespace {

using namespace graph;
using models::Entry;
using models::foresight::Prediction;

models::pi05::Observation observation_inputs(Entry& entry, const Setup& setup, std::size_t part) {
  return {entry.input("images", {part, setup.views, setup.image_side, setup.image_side, 3}),
          entry.input("image_mask", {part, setup.views}),
          entry.input("tokens", {part, setup.prompt_length}),
          entry.input("token_mask", {part, setup.prompt_length})};
}

class StageLoss {
  using Flow = StageKind::Flow;
  using Fit = StageKind::Fit;

 public:
  StageLoss(const Network& network, const StageKind& stage, const Setup& setup, std::size_t part)
      : scopes_(network),
        stage_(stage),
        setup_(setup),
        part_(part),
        share_(entry_.input("share", {part})) {}

  Entry describe() && {
    if (stage_.reads_hidden_states()) future_ = reduce("hidden_future");
    if (stage_.fit != Fit::none) {
      prediction_ = predict("");
      add_term(stage_.fit == Fit::variance ? "calibration" : "condition", mean_of(misfit()));
    }
    if (stage_.is_consistent)
      add_term("consistency", 0.1 * mean_of(square(prediction_.mu - predict("_later").mu)));
    Value total;
    for (const auto& [name, term] : terms_) total = total ? total + term : term;
    if (stage_.flow != Flow::none) {
      add_term("action", action_loss());
      const Value& action = terms_.back().second;
      total = total ? setup_.condition_weight * total + action : action;
    }
    entry_.output("total", total);
    for (const auto& [name, term] : terms_) entry_.output(name, term);
    return std::move(entry_);
  }

 private:
  Value input(const std::string& name, Dims shape) {
    shape.insert(shape.begin(), part_);
    return entry_.input(name, std::move(shape));
  }

  void add_term(const char* name, const Value& of_samples) {
    terms_.emplace_back(name, sum(share_ * of_samples, 0));
  }

  static Value mean_of(const Value& x) { return mean(flatten(x, 1), -1); }

  Value reduce(const std::string& hidden) {
    return models::foresight::reduce_tokens(scopes_.module() / "token_reducer",
                                            input(hidden, to_dims(setup_.hidden)), {},
                                            setup_.reducer_heads);
  }

  Prediction predict(const std::string& ending) {
    const Value tokens = reduce("hidden" + ending);
    return predict_tokens(
        scopes_.module(), tokens,
        {input("proprio" + ending, {setup_.state_size}),
         input("action_prefix" + ending, {setup_.max_delay, setup_.action_size}),
         input("prefix_mask" + ending, {setup_.max_delay}), input("delta_t" + ending, {})},
        setup_.predictor);
  }

  // L_cond = ½ [(C* − μ)² e⁻ˢ + s],   L_cal = [s − ln max((C* − μ)², 10⁻⁶)]²
  Value misfit() {
    const Value error = square(stop_gradient(future_) - prediction_.mu);
    if (stage_.fit == Fit::variance) {
      const Value s = read_log_variance(scopes_.module(), stop_gradient(prediction_.features),
                                        setup_.predictor);
      return square(s - log(maximum(stop_gradient(error), 1e-6)));
    }
    const Value s =
        stage_.fit == Fit::mean ? stop_gradient(prediction_.log_var) : prediction_.log_var;
    return 0.5 * (error * exp(0 - s) + s);
  }

  Value condition_tokens() {
    if (stage_.flow == Flow::true_future) return future_;
    if (stage_.flow == Flow::prediction) return prediction_.mu;
    if (stage_.flow == Flow::fixed_prediction) return stop_gradient(prediction_.mu);
    const Shape shape = (scopes_.module() / "token_reducer" / "queries").shape(2);
    return zeros({part_, shape[0], shape[1]});
  }

  Value action_loss() {
    const Dims chunk{setup_.horizon, setup_.action_size};
    const models::pi05::FlowSample sample{
        observation_inputs(entry_, setup_, part_), input("state", {setup_.state_size}),
        input("actions", chunk), input("noise", chunk), input("time", {})};
    models::pi05::Condition condition;
    if (stage_.flow != Flow::plain) condition = {condition_tokens(), input("is_corrected", {})};
    return sum(input("action_weights", {setup_.horizon}) *
                   flow_loss(scopes_.policy(), sample, condition, setup_.shares_block),
               -1);
  }

  Network::Scopes scopes_;
  const StageKind& stage_;
  const Setup& setup_;
  std::size_t part_;
  Entry entry_{"loss"};
  Value share_;
  Value future_;  ///< C*
  Prediction prediction_;
  std::vector<std::pair<std::string, Value>> terms_;
};

}  // namespace

void Setup::measure(const nn::Scope& policy) {
  const nn::Scope encoder = policy / "PaliGemma" / "img";
  image_side = models::pi05::image_side(encoder);
  state_size = action_size = (policy / "action_in_proj" / "kernel").shape(2)[0];
  hidden = {models::pi05::view_count * (encoder / "pos_embedding").shape(3)[1] + prompt_length,
            models::pi05::Gemma(policy / "PaliGemma" / "llm", "").row_size()};
}

Entry describe_loss(const Network& network, const StageKind& stage, const Setup& setup,
                    std::size_t part) {
  return StageLoss(network, stage, setup, part).describe();
}

Entry describe_hidden_states(const Network& network, const Setup& setup, std::size_t part) {
  Network::Scopes scopes(network);
  Entry entry{"hidden"};
  entry.input("share", {part});
  entry.output("hidden", hidden_states(scopes.policy(), observation_inputs(entry, setup, part)));
  return entry;
}

}  // namespace motoric::train::pi05
