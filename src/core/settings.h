#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace motoric {

/// What the user gave as `--set key=value`.
using Overrides = std::map<std::string, std::string>;

/// A value in a saved configuration, as text, and the file that it is in.
struct SavedValue {
  std::string text;
  std::string file;
};

/// Something that weights do not record, such as an activation.
struct Setting {
  std::string name;
  std::optional<SavedValue> saved;
  std::string fallback;
  /// Whether the fallback could be wrong without any error to show it, and so must be announced.
  bool fallback_is_guess = false;
};

/// The value that a setting took, and why.
struct Choice {
  enum class Source { user, saved, fallback, guess };

  std::string name;
  std::string value;
  Source source = Source::fallback;
  std::string file;  ///< for a saved value
};

/// The note for a value that was guessed.
std::string announce_guess(const Choice& choice);

/// Thrown for an override that nothing asked for. It carries the names that were asked for, so that
/// a caller with settings of its own can widen the suggestion.
class UnknownSetting : public Error {
 public:
  UnknownSetting(const std::string& unknown_name, std::vector<std::string> known_names);

  std::string name;
  std::vector<std::string> known;
};

/// Takes each setting from the user, else the saved configuration, else its fallback, and remembers
/// which. A value that does not parse is an error that says where it came from.
class Settings {
 public:
  explicit Settings(Overrides overrides) : overrides_(std::move(overrides)) {}

  std::string text(const Setting& setting);
  bool flag(const Setting& setting);
  double positive_number(const Setting& setting);
  double number(const Setting& setting, double least, double most);
  std::size_t count(const Setting& setting, std::size_t least, std::size_t most);
  /// This many whole numbers above zero, as in "21x15" or "2,2,2".
  std::vector<std::size_t> sizes(const Setting& setting, std::size_t how_many);
  /// Nothing for "none" or "null".
  std::optional<double> optional_positive_number(const Setting& setting);
  /// One of `words`, which are in lower case; the value may be in any.
  std::string one_of(const Setting& setting, const std::vector<std::string>& words);

  bool is_given(const std::string& name) const { return overrides_.contains(name); }

  /// Throws for the value that the setting `name` took.
  [[noreturn]] void refuse(std::string_view name, std::string_view problem) const;
  /// Throws UnknownSetting if the user gave a setting that was never asked for.
  void refuse_unknown() const;

  const std::vector<Choice>& choices() const { return choices_; }

 private:
  const Choice* find(std::string_view name) const;

  Overrides overrides_;
  std::vector<Choice> choices_;
};

}  // namespace motoric
