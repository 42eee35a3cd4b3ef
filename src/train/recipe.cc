#include "train/recipe.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/file.h"
#include "core/text.h"
#include "robot/robot_file.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;
using robot::Field;
using Kind = YamlNode::Kind;

constexpr std::size_t max_layers = 256;
constexpr std::size_t max_width = 1 << 16;

/// Two keys are a recipe's too: `version`, and MuscleMimic's `schedule` of the learning rate.
bool is_for_robot_file(const std::string& key, const std::string& value) {
  if (key == "version" || (key == "schedule" && (value == "fixed" || value == "adaptive")))
    return false;
  return std::ranges::count(robot::RobotFile::keys(), split(key, '.').front()) > 0;
}

}  // namespace

struct Recipe::Values {
  Json saved = Json::object();
  Json resolved = Json::object();
  Json held = Json::object();
};

Recipe::Recipe(fs::path file, const Overrides& overrides)
    : file_(std::move(file)), keys_(file_.string()), values_(std::make_unique<Values>()) {
  if (!file_.empty()) {
    const YamlNode root = parse_yaml(read_text_file(file_, max_recipe_bytes), keys_.file());
    if (root.kind != Kind::map || root.find("observation") != nullptr) {
      fail(
          "{}: this is no recipe, which holds YAML keys such as `family`, and names a robot file "
          "in `task`",
          keys_.file());
    }
    keys_.give(root);
  }
  for (const auto& [name, value] : overrides) {
    if (is_for_robot_file(lower_case(name), lower_case(trim(value)))) {
      task_overrides_.emplace(name, value);
      continue;
    }
    keys_.set(name, value);
  }
  if (const std::uint64_t version = count("version", 1, 1, 1000); version != 1)
    refuse_version(keys_.file(), std::to_string(version), 1);
}

Recipe::~Recipe() = default;

void Recipe::fall_back_on(const fs::path& config) {
  if (std::error_code absent; !fs::exists(config, absent)) return;
  values_->saved = keys_.fall_back_on(config);
}

const Json& Recipe::saved() const { return values_->saved; }
const Json& Recipe::resolved() const { return values_->resolved; }

Overrides Recipe::given(const Names& keys) const {
  Overrides found;
  for (const std::string& key : keys) {
    if (is_given(key)) found[key] = keys_.find(key)->text();
  }
  return found;
}

Overrides Recipe::group(const std::string& key) {
  Overrides found;
  for (const YamlNode& node : keys_.given()) {
    if (!node.key.starts_with(key + ".")) continue;
    if (std::string value = text(node.key, ""); !value.empty())
      found[node.key.substr(key.size() + 1)] = std::move(value);
  }
  // As one value too, so that a resumed run notices one that is added or left out.
  return keep(key, found);
}

std::optional<Field> Recipe::read(const std::string& key, bool is_required) {
  known_.push_back(key);
  std::optional<Field> field = keys_.find(key);
  if (field || !is_required) return field;
  for (const YamlNode& node : keys_.given()) {
    const std::string help = suggest(node.key, {key});
    if (help.starts_with("did you mean") && std::ranges::count(known_, node.key) == 0) {
      fail("{}: the key '{}' is missing, and there is '{}'; correct that, or add it", keys_.file(),
           key, node.key);
    }
  }
  fail("{}: the key '{}' is missing; add it", keys_.file(), key);
}

template <class T>
T Recipe::keep(const std::string& key, T value) {
  // A resumed run's configuration may say more than its recipe did, such as the layers' widths.
  const bool is_inherited = !is_given(key) && keys_.find(key);
  values_->resolved[key] = is_inherited ? values_->held.value(key, Json(value)) : Json(value);
  return value;
}

std::optional<double> Recipe::optional_number(const std::string& key, double least, double most) {
  const std::optional<Field> field = read(key);
  keep(key, nullptr);
  if (!field) return std::nullopt;
  return keep(key, field->number_within(least, most));
}

double Recipe::number(const std::string& key, std::optional<double> fallback, double least,
                      double most) {
  read(key, !fallback);
  const std::optional<double> value = optional_number(key, least, most);
  return keep(key, value ? *value : *fallback);
}

std::optional<std::uint64_t> Recipe::optional_count(const std::string& key, std::uint64_t least,
                                                    std::uint64_t most) {
  const std::optional<Field> field = read(key);
  keep(key, nullptr);
  if (!field) return std::nullopt;
  return keep(key, std::uint64_t{field->count(least, most)});
}

std::uint64_t Recipe::count(const std::string& key, std::optional<std::uint64_t> fallback,
                            std::uint64_t least, std::uint64_t most) {
  read(key, !fallback);
  const std::optional<std::uint64_t> value = optional_count(key, least, most);
  return keep(key, value ? *value : *fallback);
}

bool Recipe::flag(const std::string& key, bool fallback) {
  const std::optional<Field> field = read(key);
  return keep(key, field ? field->flag() : fallback);
}

std::string Recipe::text(const std::string& key, const std::string& fallback) {
  const std::optional<Field> field = read(key);
  return keep(key, field ? field->text() : fallback);
}

std::string Recipe::word(const std::string& key, const std::optional<std::string>& fallback,
                         const Names& words) {
  const std::optional<Field> field = read(key, !fallback);
  return keep(key, field ? words[field->word(words)] : *fallback);
}

Recipe::Sizes Recipe::sizes(const std::string& key, std::optional<Sizes> fallback) {
  const std::optional<Field> field = read(key, !fallback);
  if (!field) return keep(key, *std::move(fallback));
  Sizes widths;
  for (const Field& item : field->items()) widths.push_back(item.count(1, max_width));
  if (widths.size() > max_layers)
    field->refuse(fmt::format("a network may have {} layers; give fewer", max_layers));
  return keep(key, widths);
}

fs::path Recipe::path(const std::string& key) {
  read(key);
  return is_given(key) ? keys_.path(key) : fs::path();
}

void Recipe::require_off(const std::string& key, std::string_view what) {
  if (flag(key, false)) refuse(key, fmt::format("{} is not supported; set this to false", what));
}

void Recipe::pass_over(const Names& keys) {
  passed_over_.insert(passed_over_.end(), keys.begin(), keys.end());
}

void Recipe::refuse(const std::string& key, std::string_view problem) const {
  keys_.refuse(key, problem);
}

void Recipe::adopt(const Json& values, const Names& known) {
  values_->resolved.update(values);
  known_.insert(known_.end(), known.begin(), known.end());
}

void Recipe::record(const std::string& key, std::string value) { keep(key, std::move(value)); }

void Recipe::hold_to(const Json& resolved_then, fs::path run) {
  values_->held = resolved_then;
  held_run_ = std::move(run);
}

void Recipe::allow_change(const Names& keys) { changeable_.insert(keys.begin(), keys.end()); }

void Recipe::finish() const {
  Names unused;
  for (const YamlNode& node : keys_.given()) {
    if (std::ranges::count(known_, node.key) > 0) continue;
    const auto group =
        std::ranges::find_if(passed_over_, std::bind_front(robot::is_at_or_below, node.key));
    if (group == passed_over_.end()) {
      Names choices = known_;
      if (node.line == 0)
        choices.insert(choices.end(), robot::RobotFile::keys().begin(),
                       robot::RobotFile::keys().end());
      std::ranges::sort(choices);
      choices.erase(std::ranges::unique(choices).begin(), choices.end());
      refuse(node.key,
             fmt::format("a recipe for {} has no such key; {}",
                         resolved().value("family", "this family"), suggest(node.key, choices)));
    }
    if (std::ranges::count(unused, *group) == 0) unused.push_back(*group);
  }
  if (!unused.empty())
    print_note(fmt::format("{}: these have no effect here: {}", keys_.file(), join(unused)));
  check_unchanged();
}

void Recipe::check_unchanged() const {
  Names changes;
  for (const auto& [key, then] : values_->held.items()) {
    if (!resolved().contains(key) || resolved()[key] == then || changeable_.contains(key)) continue;
    changes.push_back(key == "task"           ? "another robot file or scene"
                      : key == "clips_digest" ? "other clips"
                      : key == "data_digest"  ? "other data"
                                              : fmt::format("{} {} (not {})", key, then.dump(),
                                                            resolved()[key].dump()));
  }
  if (!changes.empty()) {
    fail(
        "{0}: holds a run with {1}; resume it as it was, or begin a new run from it with --from "
        "{0} and another --out",
        held_run_.string(), join(changes));
  }
}

}  // namespace motoric::train
