#include "sim/myo/key_reader.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim::myo {
namespace {

using robot::Field;
using robot::is_at_or_below;

bool is_switch(const std::string& key) {
  const std::string_view name = split(key, '.').back();
  return name.starts_with("enable_") || name.starts_with("use_");
}

bool changes_task(const std::string& key) {
  return is_switch(key) || key.ends_with("_type") ||
         is_at_or_below(key, "env_params.model_option_conf") ||
         is_at_or_below(key, "env_params.control_params");
}

}  // namespace

KeyReader::KeyReader(const robot::LayeredKeys& keys)
    : keys_(keys), resolved_(std::make_unique<Json>(Json::object())) {}

KeyReader::~KeyReader() = default;

bool KeyReader::has(const std::string& path) const {
  const auto is_there = [&](const YamlNode& node) {
    return is_at_or_below(node.key, path) && keys_.find(node.key);
  };
  return std::ranges::any_of(keys_.given(), is_there) ||
         std::ranges::any_of(keys_.saved(), is_there);
}

std::optional<Field> KeyReader::read(const std::string& key) {
  known_.push_back(key);
  keep(key, nullptr);
  return keys_.find(key);
}

template <class T>
T KeyReader::keep(const std::string& key, T value) {
  (*resolved_)[key] = value;
  return value;
}

bool KeyReader::flag(const std::string& key, bool fallback) {
  const std::optional<Field> field = read(key);
  return keep(key, field ? field->flag() : fallback);
}

std::optional<double> KeyReader::optional_number(const std::string& key, double least,
                                                 double most) {
  const std::optional<Field> field = read(key);
  if (!field) return std::nullopt;
  return keep(key, field->number_within(least, most));
}

double KeyReader::number(const std::string& key, double fallback, double least, double most) {
  return keep(key, optional_number(key, least, most).value_or(fallback));
}

std::size_t KeyReader::count(const std::string& key, std::size_t fallback, std::size_t least,
                             std::size_t most) {
  const std::optional<Field> field = read(key);
  return keep(key, field ? field->count(least, most) : fallback);
}

std::vector<std::size_t> KeyReader::counts(const std::string& key, std::size_t how_many) {
  const std::optional<Field> field = read(key);
  if (!field) return {};
  std::vector<std::size_t> values;
  for (const Field& item : field->items()) values.push_back(item.count(0, 1'000'000'000));
  if (values.size() != how_many) refuse(key, fmt::format("give a list of {} numbers", how_many));
  return keep(key, values);
}

std::size_t KeyReader::word(const std::string& key, const Names& words) {
  const std::optional<Field> field = read(key);
  const std::string wanted = lower_case(field ? trim(field->text()) : words.front());
  const auto found = std::ranges::find(words, wanted, lower_case);
  if (found == words.end())
    refuse(key, fmt::format("'{}' is not supported; choose from {}", field->text(), join(words)));
  keep(key, *found);
  return found - words.begin();
}

std::vector<std::size_t> KeyReader::names(const std::string& key, const Names& choices,
                                          std::string_view kind) {
  const std::optional<Field> field = read(key);
  if (!field || (field->is_list() && field->items().empty())) return {};
  std::vector<std::size_t> places = field->names(choices, kind);
  for (const std::size_t place : places) (*resolved_)[key].push_back(choices[place]);
  return places;
}

std::filesystem::path KeyReader::path(const std::string& key) {
  if (!read(key)) return {};
  std::filesystem::path found = keys_.path(key);
  keep(key, std::filesystem::absolute(found).lexically_normal().string());
  return found;
}

void KeyReader::ignore(const std::string& path) {
  known_.push_back(path);
  for (const auto* layer : {&keys_.given(), &keys_.saved()}) {
    for (const YamlNode& node : *layer) {
      if (is_at_or_below(node.key, path)) known_.push_back(node.key);
    }
  }
}

void KeyReader::refuse_others(const Names& paths) {
  Names unused;
  for (const auto* layer : {&keys_.given(), &keys_.saved()}) {
    for (const YamlNode& node : *layer) {
      const std::string& key = node.key;
      if (std::ranges::none_of(paths, std::bind_front(is_at_or_below, key)) ||
          std::ranges::count(known_, key) > 0)
        continue;
      // A key that only the saved configuration has can be switched off with --set.
      const bool is_saved = std::ranges::count(keys_.saved(), key, &YamlNode::key) > 0;
      const std::optional<Field> field = keys_.find(key);
      const bool is_off = field ? is_switch(key) && parse_bool(field->text()) == false : true;
      const auto is_below = [&](const std::string& other) { return is_at_or_below(other, key); };
      const bool resets_nothing = node.line == 0 && std::ranges::none_of(known_, is_below) &&
                                  std::ranges::none_of(keys_.saved(), is_below, &YamlNode::key);
      if ((!is_saved && field) || resets_nothing)
        refuse(key, "there is no such key; " + suggest(key, known_));
      if (!is_off && (changes_task(key) || keys_.is_given(key)))
        refuse(key, "this option is not supported, and a policy that learned with it cannot run");
      if (!is_off) unused.push_back(key);
      if (keys_.is_given(key)) keep(key, false);  // so that the next checkpoint has it off
      if (is_saved || layer == &keys_.given()) known_.push_back(key);
    }
  }
  if (!unused.empty())
    print_note(fmt::format("these saved keys are not known, and so not used: {}", join(unused)));
}

}  // namespace motoric::sim::myo
