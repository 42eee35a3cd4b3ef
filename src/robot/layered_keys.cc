#include "robot/layered_keys.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::robot {
namespace {

namespace fs = std::filesystem;
using Kind = YamlNode::Kind;

std::string without_groups(std::string key) {
  for (const std::string_view group :
       {"experiment.", "ppo_config.", "network_factory.", "network_factory_kwargs."}) {
    if (key.starts_with(group)) key.erase(0, group.size());
  }
  return key;
}

/// Whether `node` is a `--set GROUP=null` that takes `key` back to its default. In a file, a group
/// that is null only has no lines.
bool resets(const YamlNode& node, const std::string& key) {
  return node.kind == Kind::null && node.line == 0 && is_at_or_below(key, node.key);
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
  YamlNode leaf = node;
  leaf.key = without_groups(path);
  std::erase_if(flat.children, [&](const YamlNode& other) {
    return other.key == leaf.key || resets(leaf, other.key);
  });
  flat.children.push_back(std::move(leaf));
}

void mark_as_override(YamlNode& node) {
  node.line = 0;
  for (YamlNode& child : node.children) mark_as_override(child);
}

}  // namespace

bool is_at_or_below(const std::string& key, const std::string& parent) {
  return key == parent || key.starts_with(parent + ".");
}

void LayeredKeys::give(const YamlNode& root) { flatten(root, "", given_); }

void LayeredKeys::set(const std::string& name, const std::string& value) {
  if (trim(value).empty())
    fail("--set {}: no value is given; give one, or null for the default", name);
  YamlNode node = parse_yaml(trim(value), "--set " + name);
  mark_as_override(node);
  flatten(node, lower_case(name), given_);
}

Json LayeredKeys::fall_back_on(const fs::path& config) {
  saved_file_ = config.string();
  Json whole = read_json_file(config);
  if (!whole.is_object())
    fail("{}: should hold keys with values; copy it again from the training run", saved_file_);
  flatten(parse_yaml(whole.dump(), saved_file_), "", saved_);
  return whole;
}

bool LayeredKeys::is_given(const std::string& key) const {
  const YamlNode* const node = given_.find(key);
  return node != nullptr && node->kind != Kind::null;
}

std::optional<Field> LayeredKeys::find(const std::string& key) const {
  const bool is_users = std::ranges::any_of(
      given(), [&](const YamlNode& node) { return node.key == key || resets(node, key); });
  const YamlNode& layer = is_users ? given_ : saved_;
  if (const YamlNode* node = layer.find(key); node == nullptr || node->kind == Kind::null)
    return std::nullopt;
  return Field(layer, is_users ? file_ : saved_file_).find(key);
}

fs::path LayeredKeys::path(const std::string& key) const {
  const std::optional<Field> field = find(key);
  if (!field) return {};
  if (field->is_override()) return field->text();
  return fs::path(is_given(key) ? file_ : saved_file_).parent_path() / field->text();
}

void LayeredKeys::refuse(const std::string& key, std::string_view problem) const {
  if (given_.find(key) != nullptr) Field(given_, file_).at(key).refuse(problem);
  const std::optional<Field> field = find(key);
  if (!field) fail("{}: {}: {}", file_, key, problem);
  field->refuse(fmt::format("{} (the recipe and --set override this file)", problem));
}

}  // namespace motoric::robot
