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

constexpr std::size_t max_file_bytes = 4 << 20;
constexpr std::size_t max_layers = 256;
constexpr std::size_t max_width = 1 << 16;

std::string without_groups(std::string key) {
  for (const std::string_view group :
       {"experiment.", "ppo_config.", "network_factory.", "network_factory_kwargs."}) {
    if (key.starts_with(group)) key.erase(0, group.size());
  }
  return key;
}

/// Adds the values under `node` to `flat` by their dotted paths, in the place of any that are
/// there. A key outside a group wins over the same one inside, as it does in MuscleMimic.
void flatten(const YamlNode& node, const std::string& path, YamlNode& flat) {
  if (node.kind == Kind::map) {
    for (const bool is_nested : {true, false}) {
      for (const YamlNode& child : node.children) {
        if ((child.kind == Kind::map) == is_nested)
          flatten(child, path.empty() ? child.key : path + "." + child.key, flat);
      }
    }
    return;
  }
  const std::string key = without_groups(path);
  std::erase_if(flat.children, [&](const YamlNode& other) { return other.key == key; });
  flat.children.emplace_back(node).key = key;
}

void mark_as_override(YamlNode& node) {
  node.line = 0;
  for (YamlNode& child : node.children) mark_as_override(child);
}

bool is_at_or_below(const std::string& key, const std::string& parent) {
  return key == parent || key.starts_with(parent + ".");
}

}  // namespace

struct Recipe::Values {
  Json saved = Json::object();
  Json resolved = Json::object();
  Json held = Json::object();
};

Recipe::Recipe(fs::path file, const Overrides& overrides)
    : file_(std::move(file)), file_name_(file_.string()), values_(std::make_unique<Values>()) {
  if (!file_.empty()) {
    const YamlNode root = parse_yaml(read_text_file(file_, max_file_bytes), file_name_);
    if (root.kind != Kind::map || root.find("observation") != nullptr) {
      fail(
          "{}: this is no recipe, which holds YAML keys such as `family`, and names a robot file "
          "in `task`",
          file_name_);
    }
    flatten(root, "", given_);
  }
  for (const auto& [name, value] : overrides) {
    const std::string key = lower_case(name);
    if (std::ranges::count(robot::RobotFile::keys(), split(key, '.').front()) > 0) {
      task_overrides_.emplace(name, value);
      continue;
    }
    if (trim(value).empty())
      fail("--set {}: no value is given; give one, or null for the default", name);
    YamlNode node = parse_yaml(trim(value), "--set " + name);
    mark_as_override(node);
    flatten(node, key, given_);
  }
  if (count("version", 1, 1, 1000) != 1)
    refuse("version", "this motoric reads version 1; use a newer one");
}

Recipe::~Recipe() = default;

void Recipe::fall_back_on(const fs::path& config) {
  if (std::error_code absent; !fs::exists(config, absent)) return;
  saved_name_ = config.string();
  values_->saved = read_json_file(config);
  if (!values_->saved.is_object())
    fail("{}: should hold keys with values; copy it again from the training run", saved_name_);
  flatten(parse_yaml(values_->saved.dump(), saved_name_), "", saved_);
}

const Json& Recipe::saved() const { return values_->saved; }
const Json& Recipe::resolved() const { return values_->resolved; }

bool Recipe::is_given(const std::string& key) const {
  const YamlNode* const node = given_.find(key);
  return node != nullptr && node->kind != Kind::null;
}

Overrides Recipe::given(const Names& keys) const {
  Overrides found;
  for (const std::string& key : keys) {
    if (is_given(key)) found[key] = find(key)->text();
  }
  return found;
}

std::optional<Field> Recipe::find(const std::string& key) const {
  const bool is_users = given_.find(key) != nullptr;
  const YamlNode& layer = is_users ? given_ : saved_;
  if (const YamlNode* node = layer.find(key); node == nullptr || node->kind == Kind::null)
    return std::nullopt;
  return Field(layer, is_users ? file_name_ : saved_name_).find(key);
}

std::optional<Field> Recipe::read(const std::string& key, bool is_required) {
  known_.push_back(key);
  std::optional<Field> field = find(key);
  if (field || !is_required) return field;
  for (const YamlNode& node : given_.children) {
    const std::string help = suggest(node.key, {key});
    if (help.starts_with("did you mean") && std::ranges::count(known_, node.key) == 0) {
      fail("{}: the key '{}' is missing, and there is '{}'; correct that, or add it", file_name_,
           key, node.key);
    }
  }
  fail("{}: the key '{}' is missing; add it", file_name_, key);
}

template <class T>
T Recipe::keep(const std::string& key, T value) {
  values_->resolved[key] = value;
  return value;
}

std::optional<double> Recipe::optional_number(const std::string& key, double least, double most) {
  const std::optional<Field> field = read(key);
  keep(key, nullptr);
  if (!field) return std::nullopt;
  if (field->number() < least || field->number() > most) {
    field->refuse(
        fmt::format("{} is out of range; give a number from {} to {}", field->text(), least, most));
  }
  return keep(key, field->number());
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
  // Python's 200_000_000 is common in the original systems' files.
  std::string digits = field->text();
  std::erase(digits, '_');
  const std::optional<std::uint64_t> plain = parse_digits(digits);
  return keep(key, plain && *plain >= least && *plain <= most
                       ? *plain
                       : std::uint64_t{field->count(least, most)});
}

std::uint64_t Recipe::count(const std::string& key, std::optional<std::uint64_t> fallback,
                            std::uint64_t least, std::uint64_t most) {
  read(key, !fallback);
  const std::optional<std::uint64_t> value = optional_count(key, least, most);
  return keep(key, value ? *value : *fallback);
}

bool Recipe::flag(const std::string& key, bool fallback) {
  const std::optional<Field> field = read(key);
  const std::optional<bool> value = field ? parse_bool(field->text()) : fallback;
  if (!value) field->refuse(fmt::format("'{}' is neither true nor false", field->text()));
  return keep(key, *value);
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
  const std::optional<Field> field = read(key);
  if (!is_given(key)) return {};
  return field->is_override() ? fs::path(field->text()) : file_.parent_path() / field->text();
}

void Recipe::require_off(const std::string& key, std::string_view what) {
  if (flag(key, false)) refuse(key, fmt::format("{} is not supported; set this to false", what));
}

void Recipe::pass_over(const Names& keys) {
  passed_over_.insert(passed_over_.end(), keys.begin(), keys.end());
}

void Recipe::refuse(const std::string& key, std::string_view problem) const {
  const std::optional<Field> field = find(key);
  if (!field) fail("{}: {}: {}", file_name_, key, problem);
  field->refuse(is_given(key)
                    ? std::string(problem)
                    : fmt::format("{} (the recipe and --set override this file)", problem));
}

void Recipe::record(const std::string& key, std::string value) { keep(key, std::move(value)); }

void Recipe::hold_to(const Json& resolved_then, fs::path run) {
  values_->held = resolved_then;
  held_run_ = std::move(run);
}

void Recipe::allow_change(const Names& keys) { changeable_.insert(keys.begin(), keys.end()); }

void Recipe::finish() const {
  Names unused;
  for (const YamlNode& node : given_.children) {
    if (std::ranges::count(known_, node.key) > 0) continue;
    if (std::ranges::none_of(passed_over_, std::bind_front(is_at_or_below, node.key))) {
      Names choices = known_;
      if (node.line == 0)
        choices.insert(choices.end(), robot::RobotFile::keys().begin(),
                       robot::RobotFile::keys().end());
      std::ranges::sort(choices);
      choices.erase(std::ranges::unique(choices).begin(), choices.end());
      Field(given_, file_name_)
          .at(node.key)
          .refuse("there is no such key; " + suggest(node.key, choices));
    }
    if (const std::string group(split(node.key, '.').front());
        std::ranges::count(unused, group) == 0)
      unused.push_back(group);
  }
  if (!unused.empty())
    print_note(fmt::format("{}: these have no effect here: {}", file_name_, join(unused)));

  Names changes;
  for (const auto& [key, then] : values_->held.items()) {
    if (!resolved().contains(key) || resolved()[key] == then || changeable_.contains(key)) continue;
    changes.push_back(
        key == "task" ? "another robot file or scene"
                      : fmt::format("{} {} (not {})", key, then.dump(), resolved()[key].dump()));
  }
  if (!changes.empty()) {
    fail(
        "{0}: holds a run with {1}; resume it as it was, or begin a new run from it with --from "
        "{0} and another --out",
        held_run_.string(), join(changes));
  }
}

}  // namespace motoric::train
