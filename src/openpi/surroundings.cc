#include "openpi/surroundings.h"

#include <algorithm>
#include <cstdlib>

#include "checkpoint/npz.h"
#include "core/file.h"
#include "core/text.h"
#include "models/foresight/foresight.h"
#include "models/pi05/folders.h"
#include "models/pi05/pi05.h"

namespace motoric::openpi {
namespace {

namespace fs = std::filesystem;

const Choice& choice_of(const models::Model& model, std::string_view name) {
  return *find_choice(model, name);
}

fs::path find_statistics(const fs::path& folder, Settings& settings) {
  if (settings.is_given("norm_stats")) return settings.text({"norm_stats"});
  const std::vector<std::string> ids = models::pi05::find_asset_ids(folder);
  if (ids.empty()) {
    fail(
        "{}: has no assets/<id>/norm_stats.json, without which actions have no units; copy the "
        "policy's assets folder there, or give --set norm_stats=FILE",
        folder.string());
  }
  if (ids.size() > 1 && !settings.is_given("asset_id")) {
    fail("{}: has statistics for {}; choose with --set asset_id=ID", folder.string(), join(ids));
  }
  const std::string id = settings.text({"asset_id", std::nullopt, ids[0]});
  if (std::ranges::find(ids, id) == ids.end())
    settings.refuse("asset_id", fmt::format("there is no '{}'; {}", id, suggest(id, ids)));
  return folder / "assets" / id / "norm_stats.json";
}

/// Empty if the name has none.
std::string robot_named_in(std::string_view name) {
  for (const std::string& robot : robot_names) {
    if (lower_case(name).find(robot) != std::string::npos) return robot;
  }
  return "";
}

Robot find_robot(const fs::path& statistics, const std::string& config, Settings& settings,
                 const models::SavedConfig& record) {
  const std::string of_asset = robot_named_in(statistics.parent_path().filename().string());
  const std::string of_config = robot_named_in(config);
  if (!of_asset.empty() && !of_config.empty() && of_asset != of_config &&
      !settings.is_given("robot")) {
    fail(
        "{}: is for {}, but the configuration is {}; --set another config or asset_id, or the "
        "robot",
        statistics.string(), of_asset, config);
  }
  const std::string named = of_asset.empty() ? of_config : of_asset;
  const std::string robot = settings.one_of(
      {"robot", record.setting("robot"), named.empty() ? "generic" : named, named.empty()},
      robot_names);
  return static_cast<Robot>(std::ranges::find(robot_names, robot) - robot_names.begin());
}

std::string locate_tokenizer(const fs::path& folder, Settings& settings) {
  if (settings.is_given("tokenizer")) return settings.text({"tokenizer"});
  const std::string name = "paligemma_tokenizer.model";
  std::vector<fs::path> places{folder / name, folder / "tokenizer.model",
                               folder.parent_path() / name};
  if (const char* const data = std::getenv("OPENPI_DATA_HOME"))
    places.push_back(fs::path(data) / "big_vision" / name);
  if (const char* const home = std::getenv("HOME"))
    places.push_back(fs::path(home) / ".cache/openpi/big_vision" / name);
  if (const auto found = std::ranges::find_if(places, is_there); found != places.end())
    return settings.text({"tokenizer", std::nullopt, found->string()});
  fail(
      "{}: has no {}, which openpi's checkpoints come without; download "
      "https://storage.googleapis.com/big_vision/{} into that folder, or give --set "
      "tokenizer=FILE, or --set tokenizer=none if clients send token ids",
      folder.string(), name, name);
}

Array read_noise(const fs::path& file, const Port& port) {
  Array noise = to_float32(NpzReader(file).read("noise"));
  const Shape& shape = noise.shape();
  if (shape.size() != 3 || noise.size() == 0 || shape[1] != port.shape[1].size ||
      shape[2] != port.shape[2].size || !is_finite(noise.floats())) {
    fail("{}: 'noise' has shape {}, but must be finite numbers [calls, {}, {}]", file.string(),
         format_shape(shape), port.shape[1].size, port.shape[2].size);
  }
  return noise;
}

}  // namespace

std::vector<double> Surroundings::normalise_state(std::span<const double> state) const {
  std::vector<double> normalised(state.size());
  for (std::size_t i = 0; i < state.size(); ++i)
    normalised[i] = statistics.state.normalise(i, state[i]);
  return normalised;
}

std::vector<float> Surroundings::normalise_actions(std::span<const double> actions,
                                                   std::span<const double> state,
                                                   std::size_t padded_size) const {
  std::vector<float> rows(actions.size() / action_size * padded_size);
  for (std::size_t i = 0; i < actions.size(); ++i) {
    const std::size_t column = i % action_size;
    const double action = actions[i] - (column < delta_actions ? state[column] : 0);
    rows[i / action_size * padded_size + column] =
        static_cast<float>(statistics.actions.normalise(column, action));
  }
  return rows;
}

const Choice* find_choice(const models::Model& model, std::string_view name) {
  const auto found = std::ranges::find(model.settings, name, &Choice::name);
  return found == model.settings.end() ? nullptr : &*found;
}

std::optional<Tokenizer> find_tokenizer(const Checkpoint& checkpoint, Settings& settings,
                                        const Notes& notes) {
  const std::string file = locate_tokenizer(models::pi05::policy_folder(checkpoint), settings);
  if (lower_case(file) == "none") return std::nullopt;
  Tokenizer tokenizer(file);
  // One for another model would give ids that are in range, and mean other words.
  const std::size_t words = models::pi05::vocabulary_size(checkpoint);
  if (tokenizer.vocabulary_size() != words) {
    notes(fmt::format("{}: has {} pieces, but the policy has {}; check that it is this policy's",
                      file, tokenizer.vocabulary_size(), words));
  }
  return tokenizer;
}

Foresight read_foresight(Settings& settings, const models::SavedConfig& record,
                         const std::string& usual_origin) {
  const std::string origin = settings.one_of(
      {"chunk_origin", record.setting("chunk_origin"), usual_origin, true}, chunk_origin_names);
  return {origin == "arrival" ? ChunkOrigin::arrival : ChunkOrigin::observation,
          settings.count({"max_delta_t", record.setting("max_delta_t"), "10"}, 1, 1000),
          settings.number({"kappa_delta", record.setting("kappa_delta"), "0.2"}, -1e30, 1e30)};
}

Surroundings read_surroundings(const Checkpoint& checkpoint, const models::Model& model,
                               Settings& settings, const Notes& notes) {
  const fs::path folder = models::pi05::policy_folder(checkpoint);
  const std::string config = lower_case(choice_of(model, "config").value);
  const Port& noise = *std::ranges::find(model.entry("sample").inputs, "noise", &Port::name);
  const std::size_t padded_size = noise.shape[2].size;

  const models::SavedConfig record = models::foresight::find_record(checkpoint);
  const fs::path file = find_statistics(folder, settings);
  Surroundings found{.robot = find_robot(file, config, settings, record),
                     .statistics = read_statistics(file, config.starts_with("pi05")),
                     .statistics_file = file};
  const std::size_t known = std::min(found.statistics.actions.size(), padded_size);
  const Arm* const arm = find_arm(found.robot);
  const std::size_t usual = arm != nullptr ? arm->action_size : known;
  if (known < usual ||
      (found.robot != Robot::generic && found.statistics.state.size() < Arm::state_size)) {
    fail(
        "{}: has statistics for {} states and {} actions, too few for this robot; check --set "
        "robot",
        file.string(), found.statistics.state.size(), known);
  }
  found.action_size = settings.count(
      {"action_size", record.setting("action_size"), std::to_string(usual)}, 1, known);
  // Only the configurations that name a robot are known to have them, or not to.
  const bool is_known = !robot_named_in(config).empty() &&
                        choice_of(model, "config").source != Choice::Source::fallback;
  found.delta_actions = settings.count({"delta_actions", record.setting("delta_actions"),
                                        config == "pi0_libero" ? "6" : "0", !is_known},
                                       0, found.action_size);
  found.has_discrete_state =
      parse_bool(choice_of(model, "discrete_state_input").value).value_or(false);
  found.tokenizer = find_tokenizer(checkpoint, settings, notes);
  if (find_choice(model, "num_future_heads") != nullptr) {
    // Jetson-PI's client takes that origin for granted.
    found.foresight = read_foresight(
        settings,
        model.companions.empty() ? record : models::foresight::find_record(model.companions[0]),
        "observation");
  }
  if (settings.is_given("cameras") || record.setting("cameras"))
    found.cameras = settings.count({"cameras", record.setting("cameras")}, 1, camera_names.size());
  if (settings.is_given("rtc")) found.guides = settings.flag({"rtc"});
  if (settings.is_given("default_prompt")) found.default_prompt = settings.text({"default_prompt"});
  if (settings.is_given("noise")) found.noise = read_noise(settings.text({"noise"}), noise);

  std::vector<std::string> taken{"config=" + config};
  for (const Choice& choice : settings.choices()) {
    if (choice.source == Choice::Source::guess) notes(announce_guess(choice));
    if (const std::optional<SavedValue> saved = record.setting(choice.name);
        saved && saved->text != choice.value && choice.name != "kappa_delta") {
      notes(fmt::format("{}: the policy was trained with {}={}, and not {}", saved->file,
                        choice.name, saved->text, choice.value));
    }
    taken.push_back(choice.name + "=" + choice.value);
  }
  notes("the policy has " + join(taken));
  return found;
}

}  // namespace motoric::openpi
