#include "models/foresight/correction.h"

#include <algorithm>

#include "models/foresight/foresight.h"

namespace motoric::models::foresight {

using namespace graph;
using namespace nn;

namespace {

bool is_prefix_mask(std::span<const float> row) {
  return is_mask(row) && std::ranges::is_sorted(row, std::greater());
}

std::size_t inputs_of(const Scope& layer) { return (layer / "kernel").shape(2)[0]; }

}  // namespace

std::size_t Correction::token_size() const { return token_shape(1).back().fixed(); }

std::size_t Correction::hidden_size() const {
  const Scope kv_proj = params_ / "token_reducer" / "kv_proj";
  return kv_proj.exists() ? inputs_of(kv_proj) : token_size();
}

Dims Correction::token_shape(const Dim& batch) const {
  const Shape queries = (params_ / "token_reducer" / "queries").shape(2);
  return {batch, queries[0], queries[1]};
}

void Correction::expect_sizes(std::size_t hidden, std::size_t expert, std::size_t actions) const {
  const auto expect = [&](std::string_view what, std::size_t own, std::size_t needed) {
    if (own == needed) return;
    params_.refuse(
        fmt::format("is a correction module for {} of width {}, but the policy's have {}; give the "
                    "one that was "
                    "trained with it, or --set correction=none",
                    what, own, needed));
  };
  expect("hidden states", hidden_size(), hidden);
  expect("expert's rows", token_size(), expert);
  expect("actions", inputs_of(params_ / "action_encoder" / "in_proj"), actions);
  expect("states", inputs_of(params_ / "proprio_encoder" / "fc1"), actions);
}

/// A default that does not fit stops only the entries that need it.
std::size_t Correction::heads(Entry& entry, const std::string& setting, std::size_t size) {
  const std::size_t count =
      settings_.count({setting, record_.setting(setting), "4", true}, 1, 1024);
  if (size % count == 0) return count;
  const std::string problem = fmt::format(
      "{} heads do not divide the width {}; give --set {}=N as in training", count, size, setting);
  if (settings_.is_given(setting)) settings_.refuse(setting, problem);
  entry.refusal = problem;
  return 1;
}

Value Correction::reduce(Entry& entry, const Value& hidden, const Value& mask) {
  return reduce_tokens(params_ / "token_reducer", hidden, mask,
                       heads(entry, "num_reducer_heads", token_size()));
}

Value Correction::reduce_input(Entry& entry) {
  const Dims rows{entry.axis("batch"), entry.axis("tokens")};
  const Value hidden = entry.input("hidden", {rows[0], rows[1], hidden_size()});
  const Value mask = entry.optional_input("hidden_mask", rows, 1);
  entry.rules.push_back({"hidden_mask", is_mask, "1 for each row to keep, and 0 for each to hide"});
  return reduce(entry, hidden, mask);
}

PredictorSettings Correction::predictor_settings(Entry& entry) {
  const auto bound = [&](const std::string& name, const char* usual) {
    return settings_.number({name, record_.setting(name), usual}, -1e30, 1e30);
  };
  const PredictorSettings found{
      heads(entry, "transformer_num_heads",
            (params_ / "action_encoder" / "in_proj" / "kernel").shape(2)[1]),
      heads(entry, "num_future_heads", token_size()), bound("log_var_min", "-20"),
      bound("log_var_max", "20")};
  if (found.log_var_min > found.log_var_max) {
    settings_.refuse("log_var_min", fmt::format("{} is above log_var_max, {}", found.log_var_min,
                                                found.log_var_max));
  }
  return found;
}

Prediction Correction::predict(Entry& entry, const Value& tokens, const Value& proprio) {
  const Dim batch = entry.axis("batch");
  const Dim length = entry.axis("prefix");
  const Meanwhile meanwhile{
      proprio,
      entry.input("action_prefix",
                  {batch, length, inputs_of(params_ / "action_encoder" / "in_proj")}),
      entry.input("prefix_mask", {batch, length}), entry.input("delta_t", {batch})};
  entry.rules.push_back({"prefix_mask", is_prefix_mask,
                         "1 for each valid action and then 0 for the padding, which comes last"});
  return predict_tokens(params_, tokens, meanwhile, predictor_settings(entry));
}

void Correction::add_entries() {
  Entry& whole = model_.add_entry(
      "predict", "the tokens that the scene will have after the delay, and a confidence");
  const Value now = reduce_input(whole);
  const Value proprio =
      whole.input("proprio", {whole.axis("batch"), inputs_of(params_ / "proprio_encoder" / "fc1")});
  const Prediction future = predict(whole, now, proprio);
  whole.output("mu", future.mu);
  whole.output("log_var", future.log_var);
  whole.output("confidence", future.confidence);
  whole.output("tokens", now);

  Entry& first = model_.add_entry("reduce", "the tokens that sum up the policy's hidden states");
  first.output("tokens", reduce_input(first));
  const auto is_known = [&](const std::string& name) {
    return settings_.is_given(name) || record_.setting(name);
  };
  if (!is_known("num_reducer_heads") || !is_known("num_future_heads")) {
    model_.doubt(
        "the original trains with 8 for num_reducer_heads and num_future_heads, yet serves with 4, "
        "and the results differ grossly; set both to 8 to run the module as it was trained");
  }
}

std::string_view find_variant(const Scope& params) {
  if (!params.has("future_head")) return {};
  if ((params / "action_encoder").has("gru0")) return gru_encoder.what;
  return params.has("token_reducer") ? "" : segment_mean_reducer.what;
}

}  // namespace motoric::models::foresight
