#include "train/world_model/config.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/file.h"
#include "core/yaml.h"
#include "models/world_model/world_model.h"

namespace motoric::train::world_model {
namespace {

using models::SavedConfig;

std::string to_yaml(const Json& values) {
  return format_yaml(parse_yaml(values.dump(), "the model's configuration"));
}

/// The place of a dotted key. Whatever is in the way gives place to a map.
Json& at(Json& root, std::string_view key) {
  if (!root.is_object()) root = Json::object();
  const std::size_t dot = key.find('.');
  Json& child = root[std::string(key.substr(0, dot))];
  return dot == std::string_view::npos ? child : at(child, key.substr(dot + 1));
}

/// Python's YAML takes 1e-05 for text, and 1.0e-05 for a number.
Json for_python(const Json& value) {
  if (!value.is_number_float()) return value;
  std::string text = value.dump();
  if (text.find('.') == std::string::npos) text.insert(text.find('e'), ".0");
  return text;
}

void copy_keys(const Recipe& recipe, std::initializer_list<std::string> groups, Json& config) {
  for (const auto& [key, value] : recipe.resolved().items()) {
    if (std::ranges::none_of(groups, std::bind_front(robot::is_at_or_below, key))) continue;
    at(config, key) = key.ends_with(".mask") && value == "none" ? Json() : for_python(value);
  }
}

SavedConfig with_training(Json config, const Recipe& recipe, const Options& options,
                          const data::Columns& columns) {
  copy_keys(
      recipe,
      {"finetune", "heads", "loss", "training", "model.dropout", "model.dataset.augmentations"},
      config);
  config[models::world_model::version_key] = models::world_model::config_version;
  at(config, "training.seed") = recipe.resolved().value("seed", Json(0));
  for (const auto& [name, value] : options.settings) at(config, "settings." + name) = value;
  if (!columns.images.empty() && at(config, "settings.image_size").is_null())
    at(config, "settings.image_size") = fmt::format("{}x{}", columns.images[1], columns.images[2]);
  return SavedConfig::from_values(std::move(config), recipe.file().string());
}

}  // namespace

SavedConfig new_config(const Recipe& recipe, const Options& options, const data::DataSet& data) {
  const data::Columns& columns = data.columns();
  const bool has_cameras = !columns.images.empty();
  Json config{{"system", SavedConfig::parse(data.system(), "system.yaml")}};
  copy_keys(recipe, {"model"}, config);
  const std::string type = has_cameras ? "manipulation_world_model" : "quadruped_world_model";
  at(config, "model.dataset.type") = type;
  at(config, "model.type") = has_cameras || !columns.extero.empty() ? type : type + "_proprio";
  at(config, "model.dropout.mlp") = "0.0";
  at(config, "loss.type") = "world_model";
  for (const char* name : scaler_names) {
    if (const std::size_t size = data.statistics(name).mean.size(); size > 0)
      config["scaler_params_struct"][name] = size;
  }
  if (has_cameras) {
    config["settings"] = {
        {"image_norm", "imagenet"}, {"feature_norm", "none"}, {"concat_order", "images_first"}};
  } else {
    config["model"]["encoder"].erase("trunk");
  }
  if (!columns.extero.empty()) {
    const Shape& map = columns.extero[0].shape;
    at(config, "settings.height_map") = fmt::format("{}x{}", map[0], map[1]);
  }
  return with_training(std::move(config), recipe, options, columns);
}

SavedConfig revise_config(const SavedConfig& saved, const Recipe& recipe, const Options& options,
                          const data::Columns& columns) {
  return with_training(saved.values(), recipe, options, columns);
}

void check_same_sizes(const Recipe& recipe, const SavedConfig& saved) {
  for (const auto& [key, value] : recipe.resolved().items()) {
    if (!key.starts_with("model.") || !value.is_number_integer() || !recipe.is_given(key)) continue;
    std::string path = key;
    std::ranges::replace(path, '.', '/');
    if (const auto then = saved.find(path); then && then->text != value.dump()) {
      recipe.refuse(
          key, fmt::format("the model that --from names has {}; leave this key out", then->text));
    }
  }
}

std::string format_system(const Recipe& recipe) {
  const std::string name = recipe.file().string();
  const YamlNode root = parse_yaml(read_text_file(recipe.file(), max_recipe_bytes), name);
  const YamlNode* const system = root.find("system");
  return system != nullptr ? format_yaml(*system) : "";
}

std::string format_config(const SavedConfig& config) { return to_yaml(config.values()); }

std::string format_system(const SavedConfig& config) {
  const Json values = config.values();
  return values.contains("/system/proprio_obs"_json_pointer) ? to_yaml(values["system"]) : "";
}

}  // namespace motoric::train::world_model
