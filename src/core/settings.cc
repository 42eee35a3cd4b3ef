#include "core/settings.h"

#include <algorithm>

#include "core/text.h"

namespace motoric {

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

double Settings::positive_number(const Setting& setting) {
  const std::string value = text(setting);
  const std::optional<double> parsed = parse_number(value);
  if (!parsed) refuse(setting.name, explain_bad_number(value));
  if (*parsed <= 0) refuse(setting.name, fmt::format("{} is not above zero, as it must be", value));
  return *parsed;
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
