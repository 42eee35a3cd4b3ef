#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>

#include "core/json.h"
#include "core/settings.h"
#include "robot/layered_keys.h"

namespace motoric::train {

constexpr std::size_t max_recipe_bytes = 4 << 20;
/// Bounds for a number that must only be finite, or above zero.
constexpr double huge = 1e30;
constexpr double tiny = 1e-30;

/// What to train and how. A key's value comes from `--set`, else the recipe's file, else the saved
/// configuration of the checkpoint that training starts from, else its default.
class Recipe {
 public:
  using Names = std::vector<std::string>;
  using Sizes = std::vector<std::size_t>;

  /// Overrides of a robot file's keys are kept for the task. An empty path is an empty recipe.
  Recipe(std::filesystem::path file, const Overrides& overrides);
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;
  ~Recipe();

  const std::filesystem::path& file() const { return file_; }
  const Overrides& task_overrides() const { return task_overrides_; }

  /// Takes a saved configuration in JSON, if the file is there.
  void fall_back_on(const std::filesystem::path& config);
  /// That configuration, or an empty object.
  const Json& saved() const;

  /// By the user, and not as null.
  bool is_given(const std::string& key) const { return keys_.is_given(key); }
  /// Those of these keys that are, as text.
  Overrides given(const Names& keys) const;
  /// All that the user gave below a key, as text, by the rest of their paths.
  Overrides group(const std::string& key);

  // Without a fallback, a key is required. Null stands for the fallback.
  double number(const std::string& key, std::optional<double> fallback, double least, double most);
  std::uint64_t count(const std::string& key, std::optional<std::uint64_t> fallback,
                      std::uint64_t least, std::uint64_t most);
  bool flag(const std::string& key, bool fallback);
  std::string text(const std::string& key, const std::string& fallback);
  std::string word(const std::string& key, const std::optional<std::string>& fallback,
                   const Names& words);
  /// The widths of a network's layers.
  Sizes sizes(const std::string& key, std::optional<Sizes> fallback);
  std::optional<double> optional_number(const std::string& key, double least, double most);
  std::optional<std::uint64_t> optional_count(const std::string& key, std::uint64_t least,
                                              std::uint64_t most);
  /// From the recipe's folder, or from the current one if `--set` gives it. Empty if it is not
  /// given.
  std::filesystem::path path(const std::string& key);

  /// For a feature of the original system that is not implemented.
  void require_off(const std::string& key, std::string_view what);
  /// Accepts keys of the original system, and all below them, that mean nothing here.
  void pass_over(const Names& keys);
  [[noreturn]] void refuse(const std::string& key, std::string_view problem) const;

  /// For a task that reads keys of its own, and then has them adopted.
  const robot::LayeredKeys& keys() const { return keys_; }
  /// `values` are by dotted path, and `known` are all the keys that the task has dealt with.
  void adopt(const Json& values, const Names& known);

  /// All the values that were read, by key.
  const Json& resolved() const;
  /// Adds something else that a run depends on.
  void record(const std::string& key, std::string value);
  /// For a run that is resumed: `finish` will refuse any value that differs from that run's.
  void hold_to(const Json& resolved_then, std::filesystem::path run);
  /// These may differ all the same, as they change only how long a run goes on, or what it reports.
  void allow_change(const Names& keys);
  /// Once all the keys are read: throws if the user gave any other.
  void finish() const;
  /// The part of `finish` that holds a resumed run to its values, for those that are recorded
  /// later.
  void check_unchanged() const;

 private:
  struct Values;

  std::optional<robot::Field> read(const std::string& key, bool is_required = false);
  template <class T>
  T keep(const std::string& key, T value);

  std::filesystem::path file_;
  robot::LayeredKeys keys_;
  Overrides task_overrides_;
  Names known_;
  Names passed_over_;
  std::set<std::string> changeable_;
  std::filesystem::path held_run_;
  std::unique_ptr<Values> values_;
};

}  // namespace motoric::train
