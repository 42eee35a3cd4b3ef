// No source of this variant is published. It is read from the names and shapes of its weights, and
// the two choices that those leave open are settings.

#include "models/musclemimic/actor_critic.h"
#include "nn/recurrent.h"

namespace motoric::models::musclemimic {
namespace {

using namespace graph;

// e = f(LN(Dense(x))),   h′ = GRU(e, h),   μ = Dense(layers(h′))
class RecurrentActor {
 public:
  RecurrentActor(ActorCritic& net, Settings& settings)
      : net_(net),
        gru_(net.params / "actor_rnn" / "cell"),
        activates_input_(settings.flag(
            {"rnn_input_activation", net.saved("rnn_input_activation"), "true", true})),
        has_skip_(settings.flag({"rnn_skip", net.saved("rnn_skip"), "false", true})),
        settings_(settings) {}

  void describe_act(Entry& entry) {
    const Dim batch = entry.axis("batch");
    const Value e = embed(entry, {batch});
    const Value h = entry.input("hidden", {batch, gru_.state_width()}, Role::state);
    const Value reset = entry.input("reset", {batch}, Role::optional);

    const Value next = advance(gru_.project(e), reset, h);
    net_.act(entry, mean_action(next, e));
    entry.output("next_hidden", next, Role::state);
  }

  /// Only the cell is in the loop. All the rest takes every step at once.
  void describe_unroll(Entry& entry) {
    const Dim batch = entry.axis("batch");
    const Dim time = entry.axis("time");
    const Value e = embed(entry, {batch, time});
    const Value h = entry.input("hidden", {batch, gru_.state_width()}, Role::state);
    const Value reset = entry.input("reset", {batch, time}, Role::optional);

    Values sequences = gru_.project(swap_axes(e, 0, 1));
    sequences.push_back(swap_axes(reset, 0, 1));
    const Scanned states = scan({h}, sequences, [&](const Values& carry, const Values& step) {
      const Value next = advance(step, step.back(), carry[0]);
      return Scanned{{next}, {next}};
    });
    net_.act(entry, mean_action(swap_axes(states.outputs[0], 0, 1), e));
    entry.output("next_hidden", states.carry[0], Role::state);
  }

 private:
  Value embed(Entry& entry, const Dims& axes) {
    const Scope input = net_.params / "actor_rnn_input";
    const Value x = net_.observe(entry, axes, "actor", input);
    const Value e = net_.normed_dense(input, net_.params / "actor_rnn_input_ln", x);
    return activates_input_ ? net_.f(e) : e;
  }

  Value advance(const Values& projections, const Value& reset, const Value& h) const {
    return gru_.advance(projections, where(expand_dims(reset, -1), scalar(0), h));
  }

  Value mean_action(const Value& state, const Value& e) {
    if (has_skip_ && e.shape() != state.shape()) {
      settings_.refuse("rnn_skip", fmt::format("the GRU takes {} values and gives {}, so its input "
                                               "cannot be added to its output; leave it false",
                                               nn::width(e), nn::width(state)));
    }
    const Scope& params = net_.params;
    const Value y = net_.layers(params, "actor_dense_", "actor_dense_ln_",
                                params.count("actor_dense_"), has_skip_ ? state + e : state);
    return dense(params / "actor_output", y, net_.action_size());
  }

  ActorCritic& net_;
  nn::Gru gru_;
  bool activates_input_;
  bool has_skip_;
  Settings& settings_;
};

void describe_recurrent(const Source& source, Model& model) {
  ActorCritic net(source, model);
  RecurrentActor actor(net, source.settings);
  actor.describe_act(model.add_entry("act", "the action and the next state; with noise, sampled"));
  actor.describe_unroll(model.add_entry("unroll", "the same for each step of a sequence"));

  const Scope& params = net.params;
  const std::size_t depth = params.count("critic_dense_");
  net.add_critic(params / (depth > 0 ? "critic_dense_0" : "critic_output"),
                 [&](const Value& x, std::size_t outputs) {
                   const Value y =
                       net.layers(params, "critic_dense_", "critic_dense_ln_", depth, x);
                   return dense(params / "critic_output", y, outputs);
                 });
}

}  // namespace

const Family recurrent_ppo{
    "recurrent_ppo",
    "a variant of MuscleMimic's policy with a GRU",
    "Inferred from the names and shapes of its weights: no source of it is published.",
    [](const Scope& root) { return (root / "params" / "actor_rnn").has("cell"); },
    describe_recurrent,
};

}  // namespace motoric::models::musclemimic
