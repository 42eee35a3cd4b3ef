#include "train/pi05/start.h"

#include <algorithm>
#include <set>

#include "core/file.h"
#include "core/text.h"
#include "models/foresight/foresight.h"
#include "models/pi05/folders.h"
#include "models/pi05/gemma.h"
#include "models/pi05/pi05.h"
#include "openpi/pipeline.h"

namespace motoric::train::pi05 {
namespace {

using openpi::ChunkOrigin;

bool has_module(const models::Model& model) {
  return openpi::find_choice(model, "num_future_heads") != nullptr;
}

YamlNode text_node(const std::string& key, const std::string& text) {
  return {YamlNode::Kind::scalar, key, text};
}

}  // namespace

Start::Start(const Context& context, std::span<const Stage> stages)
    : context_(context),
      recipe_(context.recipe),
      needs_module_(std::ranges::any_of(stages, &StageKind::has_module, &Stage::kind)),
      settings_(recipe_.group("settings")) {
  if (context.from.empty()) {
    if (stages[0].kind.has_module()) {
      fail(
          "{}: a module is trained for a policy; name one with --from, or give stages.policy.steps",
          recipe_.file().string());
    }
    policy_plan_.emplace(recipe_);
  } else {
    open_policy();
    if (!recipe_.group("model").empty())
      print_note("the policy comes from --from, so the recipe's `model` is not used");
  }
  if (needs_module_ && !(model_ && has_module(*model_))) {
    module_plan_.emplace(recipe_);
  } else if (!recipe_.group("module").empty()) {
    print_note("no new module is made, so the recipe's `module` is not used");
  }
  measures_statistics_ =
      recipe_.word("statistics", model_ ? "policy" : "data",
                   model_ ? Recipe::Names{"policy", "data"} : Recipe::Names{"data"}) == "data";
  setup_.batch_size = recipe_.count("batch_size", 16, 1, 1 << 16);
  setup_.condition_weight = recipe_.number("condition_weight", 1, 0, huge);
  setup_.shares_block = recipe_.flag("prefix_sees_condition", true);
  setup_.sees_future_state = recipe_.flag("expert_sees_future_state", true);
  read_foresight(stages);
}

/// Weights that no stage trains are read from `--from` to the end, since a run's own steps go.
void Start::open_policy() {
  const auto [checkpoint, model] = openpi::open_without_surroundings(
      context_.resumed ? models::open_checkpoint(context_.from, print_note) : *context_.start,
      {.settings = settings_});
  recipe_.record("policy", std::filesystem::weakly_canonical(checkpoint.location()).string());
  nn::Weights weights(checkpoint);
  policy_ = {checkpoint, models::pi05::policy_of(weights.root()).path()};
  if (has_module(model)) {
    model.entry("correct");  // throws if the counts of heads do not fit
    module_ = model.companions.empty() ? Origin{checkpoint, "params/wm"}
                                       : Origin{model.companions[0], "params"};
  }
  checkpoint_ = checkpoint;
  model_ = model;
}

/// A record may change only with the weights that it describes.
void Start::read_foresight(std::span<const Stage> stages) {
  const bool teaches_expert = std::ranges::any_of(stages, [](const Stage& stage) {
    return stage.kind.has_module() && stage.kind.flow != StageKind::Flow::none;
  });
  const models::SavedConfig record =
      module_ ? models::foresight::find_record(module_->tree) : models::SavedConfig();
  for (const auto& [name, is_taught] :
       {std::pair{"chunk_origin", teaches_expert}, {"max_delta_t", needs_module_}}) {
    const std::optional<SavedValue> saved = record.setting(name);
    if (is_taught || !saved || !settings_.contains(name) || settings_.at(name) == saved->text)
      continue;
    recipe_.refuse(std::string("settings.") + name,
                   fmt::format("the module has {}, and no stage here teaches another; leave it out",
                               saved->text));
  }
  if (module_ && !needs_module_)
    print_note("the module was trained for the policy as it is now; train it again afterwards");
  if (module_plan_ && !teaches_expert)
    print_note("no stage here teaches the expert to use the module; follow with the stage joint");

  Settings settings(settings_);
  // Jetson-PI's training teaches chunks that begin on arrival.
  around_.foresight = openpi::read_foresight(settings, record, "arrival");
}

void Start::draw_policy(const data::Demonstrations& data) {
  if (settings_.contains("tokenizer")) {
    around_.tokenizer.emplace(settings_.at("tokenizer"));
  } else {
    std::set<std::string> prompts{around_.default_prompt.value_or("")};
    for (const data::Demonstration& episode : data.episodes)
      prompts.insert(episode.prompt.value_or(""));
    around_.tokenizer = openpi::Tokenizer::trained_on({prompts.begin(), prompts.end()});
  }
  policy_ = Origin::drawn(policy_plan_->draw_up(around_.tokenizer->vocabulary_size()),
                          context_.out / "params");
  Overrides own = settings_;
  for (const std::string_view name : openpi::surrounding_settings) own.erase(std::string(name));
  own.insert({{"config", policy_plan_->is_pi05() ? "pi05" : "pi0"}, {"correction", "none"}});
  model_ = models::describe(policy_->tree, own);
}

void Start::measure_surroundings(const data::Demonstrations& data) {
  for (const char* name : {"action_size", "asset_id", "delta_actions", "norm_stats", "robot"}) {
    if (!settings_.contains(name)) continue;
    recipe_.refuse(std::string("settings.") + name,
                   "this is for a policy's own statistics, and these are the data's; leave it out");
  }
  if (settings_.contains("default_prompt")) around_.default_prompt = settings_.at("default_prompt");
  if (policy_plan_) {
    draw_policy(data);
  } else {
    Settings settings(settings_);
    around_.tokenizer = openpi::find_tokenizer(*checkpoint_, settings, print_note);
  }

  openpi::Table states{{}, data.state_size()};
  openpi::Table actions{{}, data.columns.actions};
  for (const data::Demonstration& episode : data.episodes) {
    std::ranges::copy(episode.states, std::back_inserter(states.values));
    std::ranges::copy(episode.actions, std::back_inserter(actions.values));
  }
  const auto setting = [&](const char* name) { return openpi::find_choice(*model_, name)->value; };
  statistics_text_ = openpi::measure_statistics(states, actions);
  around_.statistics = openpi::parse_statistics(statistics_text_, data.path.string(),
                                                lower_case(setting("config")).starts_with("pi05"));
  around_.action_size = actions.width;
  around_.has_discrete_state = parse_bool(setting("discrete_state_input")).value_or(false);
}

void Start::take_module() {
  if (module_plan_) {
    nn::Weights weights(policy_->tree);
    const models::pi05::Gemma expert(models::pi05::policy_of(weights.root()) / "PaliGemma" / "llm",
                                     "_1");
    module_ = Origin::drawn(
        module_plan_->draw_up(setup_.hidden[1], expert.row_size(), setup_.action_size),
        context_.out / "module");
    record_.insert(module_plan_->settings().begin(), module_plan_->settings().end());
    record_.insert({{"log_var_min", "-20"}, {"log_var_max", "20"}});
  }
  const auto [origin, max_delay, confidence_drop] = around_.foresight;
  if (needs_module_ && origin == ChunkOrigin::observation && max_delay >= setup_.horizon) {
    recipe_.refuse("settings.max_delta_t",
                   fmt::format("{} leaves no row of a chunk of {}; lower it, or set "
                               "settings.chunk_origin to arrival",
                               max_delay, setup_.horizon));
  }
  record_["chunk_origin"] = openpi::chunk_origin_names[static_cast<std::size_t>(origin)];
  record_["max_delta_t"] = std::to_string(max_delay);
  record_["kappa_delta"] = fmt::format("{}", confidence_drop);

  const auto number = [&](const char* name) { return *parse_number(record_.at(name)); };
  const auto count = [&](const char* name) { return static_cast<std::size_t>(number(name)); };
  setup_.max_delay = max_delay;
  setup_.reducer_heads = count("num_reducer_heads");
  setup_.predictor = {count("transformer_num_heads"), count("num_future_heads"),
                      number("log_var_min"), number("log_var_max")};
}

void Start::fit_to(const data::Demonstrations& data) {
  if (data.episodes.size() < 2)
    fail("{}: has no episode beside the one that is held out; give more", data.path.string());
  if (measures_statistics_) {
    measure_surroundings(data);
  } else {
    Settings settings(settings_);
    const openpi::Foresight foresight = around_.foresight;
    around_ = openpi::read_surroundings(*checkpoint_, *model_, settings, print_note);
    around_.foresight = foresight;
    statistics_text_ = read_text_file(around_.statistics_file, max_recipe_bytes);
    const std::string name =
        around_.statistics_file.lexically_relative(models::pi05::policy_folder(*checkpoint_));
    if (name.starts_with("assets/")) statistics_name_ = name;
  }
  if (!around_.tokenizer) recipe_.refuse("settings.tokenizer", "training needs one; name its file");

  for (const Choice& choice : model_->settings) {
    if (choice.name != "correction" && choice.name != "precision" &&
        choice.name != "instruction_set")
      record_[choice.name] = choice.value;
  }
  record_["robot"] = openpi::robot_names[static_cast<std::size_t>(around_.robot)];
  record_["action_size"] = std::to_string(around_.action_size);
  record_["cameras"] = std::to_string(data.columns.images[0]);
  record_["delta_actions"] = std::to_string(around_.delta_actions);

  setup_.views = data.columns.images[0];
  setup_.horizon = static_cast<std::size_t>(*parse_number(record_.at("action_horizon")));
  setup_.prompt_length = static_cast<std::size_t>(*parse_number(record_.at("max_token_len")));
  nn::Weights weights(policy_->tree);
  setup_.measure(models::pi05::policy_of(weights.root()));
  if (will_have_module()) take_module();
}

sim::CarriedFiles Start::files() const {
  YamlNode settings{YamlNode::Kind::map, "settings"};
  for (const auto& [name, value] : record_) settings.children.push_back(text_node(name, value));
  const YamlNode record{
      .kind = YamlNode::Kind::map,
      .children = {text_node("version", std::to_string(models::foresight::record_version)),
                   settings}};
  return {{models::foresight::record_name, format_yaml(record)},
          {statistics_name_, statistics_text_},
          {"tokenizer.model", around_.tokenizer->bytes()}};
}

}  // namespace motoric::train::pi05
