// The latent world model and planner of Simulation Distillation
// (github.com/CLeARoboticsLab/simdist, arXiv 2603.15759).

#include "models/world_model/world_model.h"

#include "checkpoint/orbax/folder.h"
#include "models/world_model/encoder.h"
#include "models/world_model/planner.h"

namespace motoric::models::world_model {
namespace {

using namespace graph;

/// The weights decide. But a stack that has lost its last layers leaves no other sign.
void compare_depths(const Scope& root, const SavedConfig& config, Model& model) {
  for (const std::string stack : {"dynamics", "policy", "reward", "value"}) {
    const std::optional<SavedValue> saved = config.find("model/" + stack + "/attention/layers");
    const std::size_t found = (root / stack / "layers").count("");
    if (!saved || saved->text == std::to_string(found)) continue;
    model.doubt(fmt::format(
        "{} gives {} {} layers, but the weights have {}; check that no weights were lost, "
        "and that the file is this run's",
        saved->file, stack, saved->text, found));
  }
}

Dims batched(Entry& entry, Dims shape) {
  shape.insert(shape.begin(), entry.axis("batch"));
  return shape;
}

class WorldModel {
 public:
  WorldModel(const Source& source, const SavedConfig& config)
      : root_(source.root),
        encoder_(source, config),
        heads_(source, config),
        planner_(heads_, source.settings, config, encoder_.variant() == Variant::manipulation) {}

  void describe(Model& model) const {
    describe_act(model.add_entry(
        "act", "the controller: it keeps the history and the last plan, and plans one step"));
    describe_plan(model.add_entry("plan", "one step of the planner, as the original computes it"));
    describe_predict(model.add_entry(
        "predict", "what follows from each sequence of actions, and the policy's own"));
    describe_encode(
        model.add_entry("encode", "the latent state, and the context that predictions attend to"));
    constexpr std::array variants{"blind", "quadruped", "manipulation"};
    model.summary +=
        fmt::format("; the {} variant", variants[static_cast<std::size_t>(encoder_.variant())]);
    if (encoder_.variant() == Variant::manipulation) {
      model.evidence =
          "The camera encoder and the policy's queries are reconstructed from the paper and the "
          "weights' "
          "names, since their code is not published. The rest is checked against the original "
          "code.";
    }
  }

 private:
  Dims plan_shape() const { return {heads_.horizon(), heads_.action_size()}; }

  Encoding encode(Entry& entry) const {
    const std::size_t h = encoder_.history();
    const Value proprio =
        entry.input("proprio_obs_hist", batched(entry, {h + 1, encoder_.proprio_size()}));
    const Value actions = entry.input("acts_hist", batched(entry, {h, heads_.action_size()}));
    const Dims shape = batched(entry, to_dims(encoder_.extero_shape()));
    Value extero;
    if (encoder_.variant() == Variant::quadruped) extero = entry.input("extero_obs", shape);
    if (encoder_.variant() == Variant::manipulation)
      extero = entry.image_input("extero_obs", shape);
    return encoder_.encode(proprio, actions, extero);
  }

  Situation observe(Entry& entry) const {
    Situation batch{encode(entry).context};
    if (heads_.command_size() > 0) {
      batch.commands =
          entry.input("fut_cmds", batched(entry, {heads_.horizon() + 1, heads_.command_size()}));
    }
    return batch;
  }

  Plan plan(Entry& entry, const Situation& batch, const Value& last_plan, Role noise) const {
    const Value policy_noise =
        entry.input("policy_noise", batched(entry, planner_.policy_noise_shape()), noise);
    const Value sample_noise =
        entry.input("sample_noise", batched(entry, planner_.sample_noise_shape()), noise);
    return planner_.plan(batch, last_plan, policy_noise, sample_noise);
  }

  void describe_encode(Entry& entry) const {
    const Encoding encoding = encode(entry);
    entry.output("latent", encoding.latent);
    entry.output("context", encoding.context);
    if (encoding.image_features) entry.output("image_features", encoding.image_features);
  }

  void describe_predict(Entry& entry) const {
    const Situation batch = observe(entry);
    const Value candidates = entry.input(
        "fut_acts",
        batched(entry, {entry.axis("candidates"), heads_.horizon(), heads_.action_size()}));
    const Values future =
        for_each_row(batch, {candidates}, [&](const Situation& one, const Values& row) {
          return map({row[0]}, [&](const Values& some) {
            const Prediction prediction = heads_.predict(one, some[0]);
            return Values{prediction.latents, prediction.rewards, prediction.values};
          });
        });
    entry.output("actions", heads_.policy(batch));
    entry.output("latents", future[0]);
    entry.output("rewards", future[1]);
    entry.output("values", future[2]);
  }

  void describe_plan(Entry& entry) const {
    const Situation batch = observe(entry);
    const Plan result =
        plan(entry, batch, entry.input("prev_mean", batched(entry, plan_shape())), Role::data);
    entry.output("actions", result.mean);
    entry.output("std", result.deviation);
    entry.output("policy_actions", result.policy_actions);
  }

  struct Reading {
    Value proprio;   ///< [batch, 1, P]
    Value extero;    ///< absent if it is blind
    Value commands;  ///< the present one, for all T + 1 steps; absent if it takes none
  };

  /// obs = [proprioception, height map, command]. Images come apart from it.
  Reading read_sensors(Entry& entry) const {
    const std::size_t p = encoder_.proprio_size();
    const std::size_t map =
        encoder_.variant() == Variant::quadruped ? encoder_.extero_shape()[0] : 0;
    const std::size_t g = heads_.command_size();
    const Value obs = entry.input("obs", batched(entry, {p + map + g}));

    Values means;
    Values deviations;
    for (const auto& [signal, size] :
         {std::pair{"proprio_obs", p}, {"extero_obs", map}, {"commands", g}}) {
      if (size == 0) continue;
      means.push_back(Scaler(root_, signal).mean());
      deviations.push_back(Scaler(root_, signal).deviation());
    }
    entry.usual_mean = concatenate(means, 0);
    entry.usual_deviation = concatenate(deviations, 0);

    Reading reading{expand_dims(slice(obs, 1, 0, p), 1)};
    if (map > 0) reading.extero = slice(obs, 1, p, p + map);
    if (encoder_.variant() == Variant::manipulation) {
      reading.extero =
          entry.image_input("images", batched(entry, to_dims(encoder_.extero_shape())));
    }
    if (g > 0) {
      reading.commands = broadcast_to(expand_dims(slice(obs, 1, p + map, p + map + g), 1),
                                      batched(entry, {heads_.horizon() + 1, g}));
    }
    return reading;
  }

  /// From a zero state the history is the first observation throughout, with zero actions.
  void describe_act(Entry& entry) const {
    const std::size_t h = encoder_.history();
    const Reading now = read_sensors(entry);
    const Value past =
        entry.input("proprio_history", batched(entry, {h, encoder_.proprio_size()}), Role::state);
    const Value actions =
        entry.input("action_history", batched(entry, {h, heads_.action_size()}), Role::state);
    const Value last_plan = entry.input("last_plan", batched(entry, plan_shape()), Role::state);
    const Value started = entry.input("started", batched(entry, {}), Role::state);

    const Value known = where(reshape(started, batched(entry, {1, 1})), past, now.proprio);
    const Value proprio = concatenate({known, now.proprio}, 1);
    const Situation batch{encoder_.encode(proprio, actions, now.extero).context, now.commands};
    const Value mean = plan(entry, batch, last_plan, Role::random).mean;
    const Value action = slice(mean, 1, 0, 1);

    entry.output("action", squeeze(action, 1));
    entry.output("next_proprio_history", slice(proprio, 1, 1, h + 1), Role::state);
    entry.output("next_action_history", slice(concatenate({actions, action}, 1), 1, 1, h + 1),
                 Role::state);
    entry.output("next_last_plan", mean, Role::state);
    entry.output("next_started", broadcast_to(scalar(1), started.shape()), Role::state);
  }

  Scope root_;
  Encoder encoder_;
  Heads heads_;
  Planner planner_;
};

bool is_world_model(const Scope& root) {
  return root.has("dynamics") &&
         ((root / "encoder").has("temporal_enc") || root.has("fut_acts_embed"));
}

}  // namespace

SavedConfig find_config(const Checkpoint& checkpoint) {
  std::filesystem::path folder = checkpoint.location();
  for (int level = 0;; ++level, folder = orbax::folder_above(folder)) {
    SavedConfig config = SavedConfig::from_yaml(folder / config_name);
    if (const std::optional<SavedValue> version = config.find(version_key);
        version && version->text != std::to_string(config_version))
      refuse_version((folder / config_name).string(), version->text, config_version);
    if (config.exists() || level == 2) return config;
  }
}

const Family world_model{
    "world_model",
    "SimDist's latent world model, with a sampling planner",
    "Checked against the original code.",
    is_world_model,
    [](const Source& source, Model& model) {
      const SavedConfig config = find_config(source.checkpoint);
      WorldModel(source, config).describe(model);
      compare_depths(source.root, config, model);
    },
};

const Unsupported third_party_port{
    "a world model from the j001522/simdist port (encoder/resnet, policy_temporal_query)",
    [](const Scope& root) { return is_world_model(root) && (root / "encoder").has("resnet"); },
};

}  // namespace motoric::models::world_model
