#include "robot/field.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace motoric::robot {
namespace {

using enum YamlNode::Kind;

constexpr std::string_view a_map = "keys and values, such as {key: value}";

std::string describe(const YamlNode& node) {
  constexpr std::size_t longest_quoted = 60;
  switch (node.kind) {
    case null: return "no value";
    case list: return "a list";
    case map: return "keys and values";
    case scalar: break;
  }
  return fmt::format("'{}{}'", node.text.substr(0, longest_quoted),
                     node.text.size() > longest_quoted ? "..." : "");
}

}  // namespace

void Field::refuse(std::string_view problem) const {
  if (path_.empty()) fail("{}: {}", file_, problem);
  if (is_override()) fail("--set {}: {}", path_, problem);
  fail("{}:{}: {}: {}", file_, node_->line, path_, problem);
}

Field Field::child(const YamlNode& node, std::string_view step) const {
  Field field(node, file_);
  field.path_ = path_.empty() ? std::string(step) : fmt::format("{}.{}", path_, step);
  return field;
}

void Field::expect(YamlNode::Kind kind, std::string_view wanted) const {
  if (node_->kind != kind)
    refuse(fmt::format("found {}, but expected {}", describe(*node_), wanted));
}

void Field::allow_keys(const Names& keys) const {
  expect(map, a_map);
  for (const YamlNode& entry : node_->children) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    const bool lacks_space = entry.key.find(':') != std::string::npos;
    child(entry, entry.key)
        .refuse("there is no such key; " +
                (lacks_space ? "put a space after the colon" : suggest(entry.key, keys)));
  }
}

std::optional<Field> Field::find(std::string_view key) const {
  expect(map, a_map);
  const YamlNode* entry = node_->find(key);
  return entry == nullptr ? std::nullopt : std::optional(child(*entry, key));
}

Field Field::at(std::string_view key) const {
  std::optional<Field> found = find(key);
  if (!found) refuse(fmt::format("the key '{}' is missing; add it", key));
  return *std::move(found);
}

std::vector<Field> Field::items() const {
  expect(list, "a list, such as [a, b]");
  std::vector<Field> fields;
  fields.reserve(node_->children.size());
  for (const YamlNode& item : node_->children) {
    fields.push_back(child(item, std::to_string(fields.size())));
  }
  return fields;
}

std::vector<Field> Field::one_or_more() const {
  if (!is_list()) return {*this};
  if (node_->children.empty()) refuse("the list is empty; give at least one item");
  return items();
}

const std::string& Field::text() const {
  expect(scalar, "a name or a word");
  return node_->text;
}

std::size_t Field::word(const Names& words) const {
  const auto found = std::ranges::find(words, lower_case(trim(text())));
  if (found == words.end()) {
    refuse(fmt::format("{} is not known; {}", describe(*node_), suggest(text(), words)));
  }
  return found - words.begin();
}

std::size_t Field::name(const Names& names, std::string_view kind) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) {
    refuse(fmt::format("there is no {} {}; {}", kind, describe(*node_), suggest(text(), names)));
  }
  return found - names.begin();
}

std::vector<std::size_t> Field::names(const Names& names, std::string_view kind) const {
  std::vector<std::size_t> places;
  for (const Field& item : one_or_more()) {
    const std::size_t place = item.name(names, kind);
    if (std::ranges::find(places, place) != places.end()) {
      item.refuse(fmt::format("'{}' is listed twice; keep one", item.text()));
    }
    places.push_back(place);
  }
  return places;
}

bool Field::flag() const {
  const std::optional<bool> value = parse_bool(text());
  if (!value) refuse(fmt::format("'{}' is neither true nor false", text()));
  return *value;
}

double Field::number() const {
  expect(scalar, "a number");
  const std::optional<double> value = parse_number(node_->text);
  if (!value) refuse(explain_bad_number(node_->text));
  return *value;
}

double Field::number_within(double least, double most) const {
  if (number() < least || number() > most)
    refuse(fmt::format("{} is out of range; give a number from {} to {}", text(), least, most));
  return number();
}

double Field::positive_number() const {
  if (number() <= 0) refuse(fmt::format("{} is not above zero, as it must be", node_->text));
  return number();
}

double Field::non_negative_number() const {
  if (number() < 0) refuse(fmt::format("{} is below zero, which it must not be", node_->text));
  return number();
}

std::size_t Field::count(std::size_t least, std::size_t most) const {
  // Python's 200_000_000 is common in the original systems' files.
  std::string digits = node_->text;
  std::erase(digits, '_');
  if (const auto whole = parse_digits(digits); whole && *whole >= least && *whole <= most)
    return *whole;
  const double value = number();
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    refuse(fmt::format("{} is not a whole number from {} to {}", node_->text, least,
                       format_count(most)));
  }
  return static_cast<std::size_t>(value);
}

Values Field::numbers(NumberReader read) const {
  expect(list, "a list of numbers, such as [1, 0, 0]");
  Values values;
  for (const Field& item : one_or_more()) values.push_back((item.*read)());
  return values;
}

Values Field::numbers(std::size_t size, NumberReader read) const {
  Values values = is_list() ? numbers(read) : Values(size, (this->*read)());
  if (values.size() != size) {
    refuse(fmt::format("the list has {} numbers, but needs {}; give {}, or one with no brackets{}",
                       values.size(), size, size,
                       values.size() > size ? " (a comma splits 0,5 in two: write 0.5)" : ""));
  }
  return values;
}

Values Field::numbers_or(std::string_view key, std::size_t size, Values fallback,
                         NumberReader read) const {
  const std::optional<Field> field = find(key);
  return field ? field->numbers(size, read) : std::move(fallback);
}

}  // namespace motoric::robot
