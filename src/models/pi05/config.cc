#include "models/pi05/config.h"

#include <algorithm>

#include "core/text.h"
#include "models/foresight/foresight.h"
#include "models/image_input.h"
#include "models/pi05/folders.h"

namespace motoric::models::pi05 {
namespace {

constexpr std::size_t max_length = 4096;  // of a chunk or a prompt

struct Preset {
  std::string_view name;
  bool is_pi05;
  std::string_view robot;  ///< as its asset's name has it; empty for the defaults
  const char* action_horizon;
  const char* max_token_len;
  const char* discrete_state_input;
};

constexpr std::array<Preset, 5> presets{{
    {"pi05", true, "", "50", "200", "true"},
    {"pi05_libero", true, "libero", "10", "200", "false"},
    {"pi05_droid", true, "droid", "15", "200", "true"},
    {"pi0", false, "", "50", "48", "false"},
    {"pi0_libero", false, "libero", "50", "48", "false"},
}};

/// A release's folder has the configuration's name, and a run's is <name>/<experiment>/<step>.
/// Failing those, a name that begins with one is a hint, and so is the only asset.
Setting config_setting(const std::filesystem::path& folder, bool is_pi05) {
  Setting setting{"config", std::nullopt, is_pi05 ? "pi05" : "pi0"};
  const std::vector<std::string> assets = find_asset_ids(folder);
  for (const Preset& preset : presets) {
    if (preset.is_pi05 == is_pi05 && !preset.robot.empty() && assets.size() == 1 &&
        lower_case(assets[0]).find(preset.robot) != std::string::npos)
      setting.fallback = preset.name;
  }
  for (const auto& named : {folder, folder.parent_path().parent_path()}) {
    for (const Preset& preset : presets) {
      const std::string name = lower_case(named.filename().string());
      if (preset.is_pi05 != is_pi05 || preset.robot.empty() || !name.starts_with(preset.name))
        continue;
      setting.fallback = preset.name;
      if (name == preset.name) setting.saved = {name, "the name of " + named.string()};
      return setting;
    }
  }
  return setting;
}

/// The length of the example's input, which has it as its second axis.
std::optional<SavedValue> example_length(const Example& example, const std::string& name,
                                         std::size_t rank) {
  const Array* const array = find_example(example, name, rank);
  if (array == nullptr) return std::nullopt;
  return SavedValue{std::to_string(array->shape()[1]),
                    fmt::format("'{}' in {}", name, example.source)};
}

}  // namespace

Config read_config(const Source& source, bool is_pi05) {
  Settings& settings = source.settings;
  const SavedConfig record = foresight::find_record(source.checkpoint);
  const auto length = [&](const std::string& name, const std::string& input, std::size_t rank) {
    const std::optional<SavedValue> given = example_length(source.example, input, rank);
    return given ? given : record.setting(name);
  };
  const auto horizon = length("action_horizon", "noise", 3);
  const auto tokens = length("max_token_len", "tokens", 2);

  Setting config = config_setting(policy_folder(source.checkpoint), is_pi05);
  if (const auto recorded = record.setting("config")) config.saved = recorded;
  config.fallback_is_guess =
      !horizon && !(settings.is_given("action_horizon") && settings.is_given("max_token_len") &&
                    settings.is_given("discrete_state_input"));
  std::vector<std::string> names;
  for (const Preset& preset : presets) {
    if (preset.is_pi05 == is_pi05) names.emplace_back(preset.name);
  }
  const Preset& preset = *std::ranges::find(presets, settings.one_of(config, names), &Preset::name);

  settings.flag({"discrete_state_input", record.setting("discrete_state_input"),
                 preset.discrete_state_input});
  return {settings.count({"action_horizon", horizon, preset.action_horizon}, 1, max_length),
          settings.count({"max_token_len", tokens, preset.max_token_len}, 1, max_length),
          settings.count({"num_steps", record.setting("num_steps"), "10"}, 1, 1000)};
}

}  // namespace motoric::models::pi05
