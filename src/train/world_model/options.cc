#include "train/world_model/options.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/text.h"

namespace motoric::train::world_model {
namespace {

constexpr std::uint64_t max_steps = 1'000'000'000;

std::vector<std::string> read_heads(Recipe& recipe, bool is_adaptation) {
  std::vector<std::string> heads;
  if (const std::optional<robot::Field> field = recipe.keys().find("heads")) {
    for (const robot::Field& item : field->items()) heads.push_back(item.text());
  } else if (is_adaptation) {
    heads = {"dynamics"};
  }
  recipe.adopt({{"heads", heads}}, {"heads"});
  return heads;
}

optim::OptimizerSettings read_optimizer(Recipe& recipe, bool is_adaptation) {
  optim::Schedule schedule{.kind = optim::Schedule::Kind::warmup_cosine};
  schedule.peak = recipe.number("training.learning_rate", 2e-4, 0, 1);
  const double end = recipe.number("training.end_learning_rate", schedule.peak / 2, 0, 1);
  schedule.floor = schedule.peak > 0 ? end / schedule.peak : 0;
  schedule.warmup =
      recipe.count("training.warmup_steps", is_adaptation ? 2000 : 10'000, 0, max_steps);
  schedule.updates = recipe.count("training.decay_steps", 400'000, 1, max_steps);
  if (schedule.updates <= *schedule.warmup) {
    recipe.refuse(
        "training.decay_steps",
        fmt::format("counts the {} warmup_steps too; raise it, or lower those", *schedule.warmup));
  }
  return {.schedule = schedule,
          .max_gradient_norm = recipe.optional_number("training.max_grad_norm", tiny, huge)};
}

}  // namespace

Options::Options(Recipe& recipe) : is_adaptation(recipe.flag("finetune", false)) {
  const auto weight = [&](const std::string& name, double usual) {
    return recipe.number("loss.weights." + name, usual, 0, huge);
  };
  const double others = is_adaptation ? 0 : 1;
  weights = {weight("latent_dynamics", 1), weight("reward", others), weight("value", others),
             weight("action", 4 * others)};
  if (weights.latent_dynamics + weights.reward + weights.value + weights.action == 0)
    recipe.refuse("loss.weights.latent_dynamics",
                  "with every weight at 0 there is nothing to learn; raise one");

  heads = read_heads(recipe, is_adaptation);
  optimizer = read_optimizer(recipe, is_adaptation);
  batch_size = recipe.count("training.batch_size", is_adaptation ? 32 : 512, 1, 1 << 20);
  attention_dropout = recipe.number("model.dropout.attention", 0.05, 0, 0.95);
  uses_batch_statistics = recipe.flag("training.batch_statistics", !is_adaptation);
  augments = recipe.flag("model.dataset.augmentations.add_noise", !is_adaptation);
  settings = recipe.group("settings");
}

bool is_under(const Path& path, std::string_view head) {
  return std::ranges::all_of(split(head, '/'), [&](std::string_view key) {
    return std::ranges::count(path, key, &Key::name) > 0;
  });
}

bool Options::trains(const Path& path) const {
  if (is_under(path, "scaler") || is_under(path, "mean") || is_under(path, "var")) return false;
  return heads.empty() ||
         std::ranges::any_of(heads, [&](const std::string& head) { return is_under(path, head); });
}

}  // namespace motoric::train::world_model
