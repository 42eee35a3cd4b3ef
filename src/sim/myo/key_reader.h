#pragma once

#include <memory>

#include "robot/layered_keys.h"

namespace motoric::sim::myo {

/// Reads the environment's keys by dotted path, and keeps the value that each took, for a
/// checkpoint to save and a resumed run to compare.
class KeyReader {
 public:
  using Names = robot::Names;

  explicit KeyReader(const robot::LayeredKeys& keys);
  KeyReader(const KeyReader&) = delete;
  KeyReader& operator=(const KeyReader&) = delete;
  ~KeyReader();

  /// Whether there is a value at or below this path.
  bool has(const std::string& path) const;

  bool flag(const std::string& key, bool fallback);
  double number(const std::string& key, double fallback, double least = 0, double most = 1e30);
  std::optional<double> optional_number(const std::string& key, double least = 0,
                                        double most = 1e30);
  std::size_t count(const std::string& key, std::size_t fallback, std::size_t least,
                    std::size_t most);
  /// A list of this many whole numbers, or an empty one if the key is absent.
  std::vector<std::size_t> counts(const std::string& key, std::size_t how_many);
  /// The value's place among `words`, in any case. The first is the default.
  std::size_t word(const std::string& key, const Names& words);
  /// The places among `choices` of a list of names. Empty if the key is absent.
  std::vector<std::size_t> names(const std::string& key, const Names& choices,
                                 std::string_view kind);
  /// Empty if the key is absent. It is kept as an absolute path.
  std::filesystem::path path(const std::string& key);

  /// For a key that is absent, so that a resumed run notices if it is added.
  void keep_absent(const std::string& key) { read(key); }
  /// For a key, and all below it, that has no bearing on the physics or the policy.
  void ignore(const std::string& path);
  /// Once all are read: refuses whatever else the user gave below these paths, and whatever else
  /// is saved there that would change the task.
  void refuse_others(const Names& paths);
  [[noreturn]] void refuse(const std::string& key, std::string_view problem) const {
    keys_.refuse(key, problem);
  }

  /// By dotted path, with null for an optional key that is absent.
  const Json& resolved() const { return *resolved_; }
  const Names& known() const { return known_; }

 private:
  std::optional<robot::Field> read(const std::string& key);
  template <class T>
  T keep(const std::string& key, T value);

  const robot::LayeredKeys& keys_;
  std::unique_ptr<Json> resolved_;
  Names known_;
};

}  // namespace motoric::sim::myo
