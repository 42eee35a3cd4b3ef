#include "train/pi05/stages.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace motoric::train::pi05 {

std::span<const StageKind> stage_kinds() {
  using enum StageKind::Part;
  using Flow = StageKind::Flow;
  using Fit = StageKind::Fit;
  constexpr unsigned module = reducer | predictor | variance_head;
  static constexpr std::array table{
      StageKind{"policy", Flow::plain, Fit::none, whole_policy},
      StageKind{"reducer", Flow::true_future, Fit::none, reducer | expert},
      StageKind{"mean", Flow::none, Fit::mean, predictor},
      StageKind{"joint", Flow::fixed_prediction, Fit::likelihood,
                predictor | variance_head | expert},
      StageKind{"module", Flow::prediction, Fit::likelihood, module},
      StageKind{"calibration", Flow::none, Fit::variance, variance_head},
      StageKind{"consistency", Flow::prediction, Fit::likelihood, module | expert, true},
      StageKind{"control", Flow::zeros, Fit::none, expert},
  };
  return table;
}

bool Stage::trains(const Path& name) const {
  const auto has = [&](unsigned part) { return (kind.parts & part) != 0; };
  const std::string& top = name[1].name;
  if (name[0].name == "wm") {
    if (top == "token_reducer") return has(StageKind::reducer);
    return has(name[2].name == "logvar_head" ? StageKind::variance_head : StageKind::predictor);
  }
  if (has(StageKind::whole_policy)) return true;
  if (!has(StageKind::expert)) return false;
  if (top != "PaliGemma") return !top.starts_with("time_mlp_");
  const auto is_experts = [](const Key& key) { return key.name.ends_with("_1"); };
  return name[2].name == "llm" && (trains_whole_llm || std::ranges::any_of(name, is_experts));
}

bool Stage::moves_hidden_states() const {
  return trains(optim::path_of("pi0/PaliGemma/llm/final_norm/scale"));
}

std::vector<Stage> read_stages(Recipe& recipe) {
  constexpr std::uint64_t most_steps = 100'000'000;
  const double peak = recipe.number("learning_rate", 3e-4, 0, 1);
  const double floor = recipe.number("final_rate_share", 0.1, 0, 1);
  const std::uint64_t warmup = recipe.count("warmup_steps", 500, 0, most_steps);
  const bool trains_whole_llm = recipe.flag("full_llm_trainable", true);
  optim::OptimizerSettings settings{
      .max_gradient_norm = recipe.number("max_grad_norm", 1, tiny, huge),
      .adam_beta2 = 0.95,
      .adam_weight_decay = recipe.number("weight_decay", 1e-10, 0, 1e3)};

  std::vector<Stage> stages;
  std::vector<std::string> names;
  for (const StageKind& kind : stage_kinds()) {
    const std::string key = "stages." + names.emplace_back(kind.name);
    settings.schedule = {.kind = optim::Schedule::Kind::warmup_cosine,
                         .peak = recipe.number(key + ".learning_rate", peak, 0, 1),
                         .updates = recipe.count(key + ".steps", 0, 0, most_steps),
                         .warmup = warmup,
                         .floor = floor,
                         .starts_above_zero = true};
    if (settings.schedule.updates > 0) stages.push_back({kind, settings, trains_whole_llm});
  }
  if (stages.empty()) {
    fail("{}: no stage has any steps; write `stages: {{policy: {{steps: 20000}}}}`, with any of {}",
         recipe.file().string(), join(names));
  }
  if (stages.back().kind.flow == StageKind::Flow::zeros &&
      std::ranges::any_of(stages, &StageKind::reads_hidden_states, &Stage::kind)) {
    recipe.refuse("stages.control.steps",
                  "a control blanks the module that the other stages train; run it by itself");
  }
  return stages;
}

}  // namespace motoric::train::pi05
