#include "core/settings.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace motoric {

std::string announce_guess(const Choice& choice) {
  return fmt::format(
      "{0} is not saved with the checkpoint, so {1} is assumed; --set {0}=... changes or confirms "
      "it",
      choice.name, choice.value);
}

UnknownSetting::UnknownSetting(const std::string& unknown_name,
                               std::vector<std::string> known_names)
    : Error(fmt::format("there is no setting '{}'; {}", unknown_name,
                        suggest(unknown_name, known_names))),
      name(unknown_name),
      known(std::move(known_names)) {}

const Choice* Settings::find(std::string_view name) const {
  const auto found = std::ranges::find(choices_, name, &Choice::name);
  return found == choices_.end() ? nullptr : &*found;
}

std::string Settings::text(const Setting& setting) {
  using enum Choice::Source;
  if (const Choice* earlier = find(setting.name)) return earlier->value;
  if (const auto given = overrides_.find(setting.name); given != overrides_.end()) {
    choices_.push_back({setting.name, std::string(trim(given->second)), user});
  } else if (setting.saved) {
    choices_.push_back({setting.name, setting.saved->text, saved, setting.saved->file});
  } else {
    choices_.push_back(
        {setting.name, setting.fallback, setting.fallback_is_guess ? guess : fallback});
  }
  return choices_.back().value;
}

bool Settings::flag(const Setting& setting) {
  const std::string value = text(setting);
  const std::optional<bool> parsed = parse_bool(value);
  if (!parsed) refuse(setting.name, fmt::format("'{}' is neither true nor false", value));
  return *parsed;
}

double Settings::number(const Setting& setting, double least, double most) {
  const std::string value = text(setting);
  const std::optional<double> parsed = parse_number(value);
  if (!parsed) refuse(setting.name, explain_bad_number(value));
  if (*parsed < least || *parsed > most) {
    refuse(setting.name,
           fmt::format("{} is out of range; give a number from {} to {}", value, least, most));
  }
  return *parsed;
}

double Settings::positive_number(const Setting& setting) {
  if (const std::string value = text(setting); parse_number(value).value_or(1) <= 0) {
    refuse(setting.name, fmt::format("{} is not above zero, as it must be", value));
  }
  return number(setting, 1e-30, 1e30);  // well within what float32 holds
}

std::size_t Settings::count(const Setting& setting, std::size_t least, std::size_t most) {
  const double value = number(setting, static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value))
    refuse(setting.name, fmt::format("{} is not a whole number", value));
  return static_cast<std::size_t>(value);
}

std::vector<std::size_t> Settings::sizes(const Setting& setting, std::size_t how_many) {
  constexpr std::size_t most = 1 << 16;
  const std::string value = text(setting);
  std::string list = lower_case(value);
  std::erase_if(list, [](char c) { return c == '[' || c == ']'; });
  std::ranges::replace(list, 'x', ',');
  std::vector<std::size_t> found;
  for (const std::string_view word : split(list, ','))
    found.push_back(parse_digits(trim(word)).value_or(0));
  if (found.size() != how_many || std::ranges::min(found) == 0 || std::ranges::max(found) > most) {
    refuse(setting.name,
           fmt::format("'{}' should be {} whole numbers from 1 to {}, with ',' or 'x' between them",
                       value, how_many, most));
  }
  return found;
}

std::optional<double> Settings::optional_positive_number(const Setting& setting) {
  const std::string value = lower_case(text(setting));
  if (value == "none" || value == "null") return std::nullopt;
  return positive_number(setting);
}

std::string Settings::one_of(const Setting& setting, const std::vector<std::string>& words) {
  std::string value = lower_case(text(setting));
  if (std::ranges::find(words, value) == words.end()) {
    refuse(setting.name, fmt::format("'{}' is not supported; choose from {}", value, join(words)));
  }
  return value;
}

void Settings::refuse(std::string_view name, std::string_view problem) const {
  const Choice* choice = find(name);
  if (choice != nullptr && choice->source == Choice::Source::saved) {
    fail("{}: {}: {} (--set {}=... overrides the file)", choice->file, name, problem, name);
  }
  fail("setting {}: {}", name, problem);
}

void Settings::refuse_unknown() const {
  for (const auto& [name, value] : overrides_) {
    if (find(name) != nullptr) continue;
    std::vector<std::string> known;
    known.reserve(choices_.size());
    for (const Choice& choice : choices_) known.push_back(choice.name);
    throw UnknownSetting(name, std::move(known));
  }
}

}  // namespace motoric
