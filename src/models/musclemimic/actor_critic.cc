#include "models/musclemimic/actor_critic.h"

#include <algorithm>

#include "checkpoint/orbax/folder.h"
#include "core/text.h"

namespace motoric::models::musclemimic {
namespace {

using namespace graph;
using namespace nn;

/// Upstream takes any of Flax's, and Flax has no mish.
std::vector<std::string> activation_names() {
  std::vector<std::string> names = Activation::names();
  std::erase(names, "mish");
  return names;
}

/// The features that a setting such as "0:9,14:18" picks from x, in its order.
Value pick_features(Settings& settings, const Setting& setting, const Value& x) {
  const std::string text = settings.text(setting);
  if (lower_case(text) == "all") return x;
  Values parts;
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, ':');
    const auto begin = parse_digits(trim(ends.front()));
    const auto end = parse_digits(trim(ends.back()));
    if (ends.size() != 2 || !begin || !end || *begin >= *end || *end > width(x)) {
      settings.refuse(setting.name,
                      fmt::format("'{}' is not a range within the {} observations; write "
                                  "half-open ranges, such as 0:9,14:18",
                                  range, width(x)));
    }
    parts.push_back(slice(x, -1, *begin, *end));
  }
  return concatenate(parts, -1);
}

}  // namespace

bool is_musclemimic(const Scope& root) {
  return root.has("run_stats") || (root / "params").has("log_std");
}

ActorCritic::ActorCritic(const Source& source, Model& model)
    : params(source.root / "params"),
      model_(model),
      settings_(source.settings),
      config_(SavedConfig::from_json(orbax::folder_above(source.checkpoint.location()) /
                                     "config/metadata")),
      statistics_(source.root / "run_stats" / "RunningMeanStd_0"),
      activation_(Activation::named(
          settings_.one_of({"activation", saved("activation"), "silu", true}, activation_names()))),
      // Upstream's default, and not Flax's 1e-6. A saved configuration without the key means it
      // too.
      epsilon_(settings_.positive_number({"layernorm_eps", saved("layernorm_eps"), "1e-5",
                                          !config_.exists() && params.mentions("scale")})) {
  for (const char* name : {"opt_state", "step", "runtime_state"}) (source.root / name).skip();
  (statistics_ / "count").skip();
}

bool ActorCritic::has_part(const std::string& kind, const Scope& part) {
  const Scope& first = first_parts_.try_emplace(kind, part).first->second;
  if (first.exists() != part.exists()) {
    model_.doubt(fmt::format(
        "{} is there, but {} is not, so that layer runs with no {}; check that no "
        "weights were lost",
        (first.exists() ? first : part).path(), (first.exists() ? part : first).path(), kind));
  }
  return part.exists();
}

Value ActorCritic::normed_dense(const Scope& dense, const Scope& norm, const Value& x) {
  const Value y = nn::dense(dense, x);
  return has_part("norm", norm) ? nn::layer_norm(norm, y, epsilon_) : y;
}

Value ActorCritic::layers(const Scope& scope, std::string_view dense, std::string_view norm,
                          std::size_t depth, Value x) {
  for (std::size_t i = 0; i < depth; ++i) {
    x = f(normed_dense(scope / numbered(dense, i), scope / numbered(norm, i), x));
  }
  return x;
}

// x = (obs − mean) / √(var + 1e-8). A constant feature is scaled by up to 10⁴, so folding this into
// the first kernel would lose digits.
Value ActorCritic::observe(Entry& entry, Dims axes, const std::string& tower,
                           const Scope& first_layer) {
  const std::size_t size = (statistics_ / "mean").shape(1)[0];
  axes.emplace_back(size);
  entry.usual_mean = (statistics_ / "mean").read({size});
  entry.usual_deviation = sqrt((statistics_ / "var").read({size}, Domain::not_negative) + 1e-8);
  const Value x = (entry.input("obs", axes) - entry.usual_mean) / entry.usual_deviation;

  const std::string setting = tower + "_obs_ind";
  Value features = pick_features(settings_, {setting, saved(setting), "all"}, x);
  const std::size_t rows = (first_layer / "kernel").shape(2)[0];
  if (width(features) == rows) return features;
  if (features != x) {
    settings_.refuse(setting, fmt::format("it picks {} observations, but {}/kernel has {} rows",
                                          width(features), first_layer.path(), rows));
  }
  entry.refusal = fmt::format(
      "{}/kernel reads {} of the {} observations, and the checkpoint does not "
      "say which; give them as ranges, such as --set {}=0:9,14:18",
      first_layer.path(), rows, size, setting);
  return parameter(with_axis(axes, -1, rows));  // so that the tower's weights are still checked
}

std::size_t ActorCritic::action_size() const { return (params / "log_std").shape(1)[0]; }

void ActorCritic::act(Entry& entry, const Value& mean) const {
  const Value noise = entry.input("noise", mean.shape(), Role::noise);
  const Value log_std = (params / "log_std").read({action_size()});
  entry.output("action", mean + exp(log_std) * noise);
  entry.inner = {{"mean", mean}, {"log_std", log_std}};
}

void ActorCritic::add_actor(const Scope& first_layer, const Tower& tower) {
  Entry& entry = model_.add_entry("act", "the action; with noise, a sampled one");
  act(entry, tower(observe(entry, {entry.axis("batch")}, "actor", first_layer), action_size()));
}

void ActorCritic::add_critic(const Scope& first_layer, const Tower& tower) {
  Entry& entry = model_.add_entry("value", "the critic's estimate of the normalised return");
  const auto is_critic = [](const std::string& key) { return key.starts_with("critic"); };
  if (std::ranges::none_of(params.keys(), is_critic)) {
    entry.refusal = "the checkpoint holds no critic; use one that the trainer saved";
    settings_.text({"critic_obs_ind", std::nullopt, "all"});  // so that one set of flags opens both
    return;
  }
  const Value x = observe(entry, {entry.axis("batch")}, "critic", first_layer);
  entry.output("value", squeeze(tower(x, 1), -1));
}

const Unsupported mixture_of_experts{
    "MuscleMimic's mixture of experts (use_moe, with *_moe_layer_* weights)",
    [](const Scope& root) { return (root / "params").mentions("_moe_layer_"); },
};

}  // namespace motoric::models::musclemimic
