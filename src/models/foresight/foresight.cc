// Jetson-PI's future correction module (github.com/PKU-SEC-Lab/Jetson-PI, arXiv 2607.12659). From a
// policy's view of the scene and the actions already committed, it predicts tokens that sum up the
// scene some steps later, and how sure it is of them.

#include "models/foresight/foresight.h"

#include <algorithm>

#include "models/foresight/module.h"

namespace motoric::models::foresight {
namespace {

using namespace graph;
using namespace nn;

bool is_mask(std::span<const float> row) {
  return std::ranges::all_of(row, [](float value) { return value == 0 || value == 1; });
}

bool is_prefix_mask(std::span<const float> row) {
  return is_mask(row) && std::ranges::is_sorted(row, std::greater());
}

class Foresight {
 public:
  Foresight(const Source& source, Model& model)
      : model_(model), settings_(source.settings), params_(source.root / "params") {}

  void describe() {
    describe_predict(model_.add_entry(
        "predict", "the tokens that the scene will have after the delay, and a confidence"));
    Entry& reduce = model_.add_entry("reduce", "the tokens that sum up the policy's hidden states");
    reduce.output("tokens", tokens(reduce));
    if (!settings_.is_given("num_reducer_heads") || !settings_.is_given("num_future_heads")) {
      model_.doubt(
          "the original trains with 8 for num_reducer_heads and num_future_heads, yet serves with "
          "4, "
          "and the results differ grossly; set both to 8 to run the module as it was trained");
    }
  }

 private:
  std::size_t inputs_of(const Scope& layer) const { return (layer / "kernel").shape(2)[0]; }
  std::size_t token_size() const { return (params_ / "token_reducer" / "queries").shape(2)[1]; }

  /// A default that does not fit stops only the entries that need it.
  std::size_t heads(Entry& entry, const std::string& setting, std::size_t size) {
    const std::size_t count = settings_.count({setting, std::nullopt, "4", true}, 1, 1024);
    if (size % count == 0) return count;
    const std::string problem =
        fmt::format("{} heads do not divide the width {}; give --set {}=N as in training", count,
                    size, setting);
    if (settings_.is_given(setting)) settings_.refuse(setting, problem);
    entry.refusal = problem;
    return 1;
  }

  Value tokens(Entry& entry) {
    const Scope reducer = params_ / "token_reducer";
    const Dims rows{entry.axis("batch"), entry.axis("tokens")};
    const std::size_t size = reducer.has("kv_proj") ? inputs_of(reducer / "kv_proj") : token_size();
    const Value hidden = entry.input("hidden", {rows[0], rows[1], size});
    const Value mask = entry.optional_input("hidden_mask", rows, 1);
    entry.rules.push_back(
        {"hidden_mask", is_mask, "1 for each row to keep, and 0 for each to hide"});
    return reduce_tokens(reducer, hidden, mask, heads(entry, "num_reducer_heads", token_size()));
  }

  /// g = [actions, state, delay]
  Value embeddings(Entry& entry) {
    const Scope actions = params_ / "action_encoder";
    const Scope state = params_ / "proprio_encoder";
    const Dim batch = entry.axis("batch");
    const Dim length = entry.axis("prefix");
    const Value proprio = entry.input("proprio", {batch, inputs_of(state / "fc1")});
    const Value prefix =
        entry.input("action_prefix", {batch, length, inputs_of(actions / "in_proj")});
    const Value mask = entry.input("prefix_mask", {batch, length});
    entry.rules.push_back({"prefix_mask", is_prefix_mask,
                           "1 for each valid action and then 0 for the padding, which comes last"});
    const Value delay = entry.input("delta_t", {batch});
    const std::size_t count =
        heads(entry, "transformer_num_heads", (actions / "in_proj" / "kernel").shape(2)[1]);
    return concatenate(
        {encode_actions(actions, prefix, mask, count), encode_proprio(state, proprio),
         encode_delay(params_ / "time_encoder", delay)},
        -1);
  }

  void describe_predict(Entry& entry) {
    const Scope head = params_ / "future_head";
    const Value now = tokens(entry);
    const Value g = embeddings(entry);
    const Value x = advance_tokens(head, now, g, heads(entry, "num_future_heads", token_size()));

    const double low = settings_.number({"log_var_min", std::nullopt, "-20"}, -1e30, 1e30);
    const double high = settings_.number({"log_var_max", std::nullopt, "20"}, -1e30, 1e30);
    if (low > high)
      settings_.refuse("log_var_min", fmt::format("{} is above log_var_max, {}", low, high));
    const Value log_var = minimum(maximum(dense(head / "logvar_head", x, token_size()), low), high);

    entry.output("mu", dense(head / "mean_head", x, token_size()));
    entry.output("log_var", log_var);
    entry.output("confidence", 0 - mean(flatten(log_var, 1), -1));
    entry.output("tokens", now);
  }

  Model& model_;
  Settings& settings_;
  Scope params_;
};

bool is_module(const Scope& root) { return (root / "params").has("future_head"); }

}  // namespace

const Family foresight{
    "foresight",
    "Jetson-PI's future correction module for π0.5",
    "Checked against the original code. The released weights were not at hand.",
    is_module,
    [](const Source& source, Model& model) { Foresight(source, model).describe(); },
    "future_correction_module",
};

const Unsupported gru_encoder{
    "a future correction module with a GRU encoder (action_encoder/gru0)",
    [](const Scope& root) {
      return is_module(root) && (root / "params" / "action_encoder").has("gru0");
    },
};

const Unsupported training_bundle{
    "Jetson-PI's training bundle (params/wm beside the policy; give a world_model_step_ folder "
    "instead)",
    [](const Scope& root) { return (root / "params" / "wm").has("future_head"); },
};

const Unsupported segment_mean_reducer{
    "a future correction module with a segment-mean reducer (it has no token_reducer)",
    [](const Scope& root) { return is_module(root) && !(root / "params").has("token_reducer"); },
};

}  // namespace motoric::models::foresight
