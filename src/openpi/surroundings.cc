#include "openpi/surroundings.h"

#include <algorithm>
#include <cstdlib>

#include "checkpoint/npz.h"
#include "core/file.h"
#include "core/text.h"
#include "models/pi05/folders.h"

namespace motoric::openpi {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t arm_state_size = 8;  // both LIBERO's and DROID's

std::string setting_of(const models::Model& model, std::string_view name) {
  return lower_case(std::ranges::find(model.settings, name, &Choice::name)->value);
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

Robot find_robot(const fs::path& statistics, const std::string& config, Settings& settings) {
  const std::vector<std::string> names{"libero", "droid", "generic"};
  Setting setting{"robot", std::nullopt, "generic"};
  for (const std::string& hint :
       {config, lower_case(statistics.parent_path().filename().string())}) {
    for (const std::string& name : names) {
      if (hint.find(name) != std::string::npos) setting.fallback = name;
    }
  }
  return static_cast<Robot>(std::ranges::find(names, settings.one_of(setting, names)) -
                            names.begin());
}

std::optional<Tokenizer> find_tokenizer(const fs::path& folder, Settings& settings) {
  if (settings.is_given("tokenizer")) {
    const std::string given = settings.text({"tokenizer"});
    return lower_case(given) == "none" ? std::nullopt : std::optional(Tokenizer(given));
  }
  const std::string name = "paligemma_tokenizer.model";
  std::vector<fs::path> places{folder / name, folder / "tokenizer.model",
                               folder.parent_path() / name};
  if (const char* const data = std::getenv("OPENPI_DATA_HOME"))
    places.push_back(fs::path(data) / "big_vision" / name);
  if (const char* const home = std::getenv("HOME"))
    places.push_back(fs::path(home) / ".cache/openpi/big_vision" / name);
  if (const auto found = std::ranges::find_if(places, is_there); found != places.end())
    return Tokenizer(*found);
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

Surroundings read_surroundings(const Checkpoint& checkpoint, const models::Model& model,
                               Settings& settings) {
  const fs::path folder = models::pi05::policy_folder(checkpoint);
  const std::string config = setting_of(model, "config");
  const Port& noise = *std::ranges::find(model.entry("sample").inputs, "noise", &Port::name);
  const std::size_t padded_size = noise.shape[2].size;

  const fs::path file = find_statistics(folder, settings);
  Surroundings found{find_robot(file, config, settings),
                     read_statistics(file, config.starts_with("pi05"))};
  const std::size_t known = std::min(found.statistics.actions.size(), padded_size);
  const std::size_t usual = found.robot == Robot::libero  ? 7
                            : found.robot == Robot::droid ? 8
                                                          : known;
  if (known < usual ||
      (found.robot != Robot::generic && found.statistics.state.size() < arm_state_size)) {
    fail(
        "{}: has statistics for {} states and {} actions, too few for this robot; check --set "
        "robot",
        file.string(), found.statistics.state.size(), known);
  }
  found.action_size =
      settings.count({"action_size", std::nullopt, std::to_string(usual)}, 1, known);
  found.delta_actions = settings.count(
      {"delta_actions", std::nullopt, config == "pi0_libero" ? "6" : "0"}, 0, found.action_size);
  found.has_discrete_state = parse_bool(setting_of(model, "discrete_state_input")).value_or(false);
  found.tokenizer = find_tokenizer(folder, settings);
  if (settings.is_given("default_prompt")) found.default_prompt = settings.text({"default_prompt"});
  if (settings.is_given("noise")) found.noise = read_noise(settings.text({"noise"}), noise);
  return found;
}

}  // namespace motoric::openpi
