#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/yaml.h"

namespace motoric::robot {

using Names = std::vector<std::string>;
using Values = std::vector<double>;

/// A view of one value of a YAML file, which knows where it stands. Each accessor throws an Error
/// that begins "file:line: dotted.path:" if the value is not of the form asked for.
class Field {
 public:
  /// The whole file. Both arguments must outlive this field and those taken from it.
  Field(const YamlNode& root, std::string_view file) : node_(&root), file_(file) {}

  [[noreturn]] void refuse(std::string_view problem) const;
  bool is_list() const { return node_->kind == YamlNode::Kind::list; }
  bool is_map() const { return node_->kind == YamlNode::Kind::map; }
  bool is_override() const { return node_->line == 0; }

  /// Refuses any other key of this map. Call it first, so that a misspelt key is reported as such
  /// and not as a missing one.
  void allow_keys(const Names& keys) const;
  std::optional<Field> find(std::string_view key) const;
  Field at(std::string_view key) const;

  std::vector<Field> items() const;
  /// The items of a list that is not empty, or else this value alone.
  std::vector<Field> one_or_more() const;

  const std::string& text() const;
  /// The value's place among `words`, which are in lower case; the value may be in any.
  std::size_t word(const Names& words) const;
  /// The value's place among `names`, which are those of a `kind` of thing, such as "joint".
  std::size_t name(const Names& names, std::string_view kind) const;
  /// The same for one or more names, of which none may come twice.
  std::vector<std::size_t> names(const Names& names, std::string_view kind) const;

  bool flag() const;
  double number() const;
  double number_within(double least, double most) const;
  double positive_number() const;
  double non_negative_number() const;
  std::size_t count(std::size_t least, std::size_t most) const;

  using NumberReader = double (Field::*)() const;
  /// A list of any length.
  Values numbers(NumberReader read = &Field::number) const;
  /// A list of this length, or one number that stands for all.
  Values numbers(std::size_t size, NumberReader read = &Field::number) const;
  /// The same for a key of this map, or `fallback` if it is absent.
  Values numbers_or(std::string_view key, std::size_t size, Values fallback,
                    NumberReader read = &Field::number) const;

 private:
  Field child(const YamlNode& node, std::string_view step) const;
  void expect(YamlNode::Kind kind, std::string_view wanted) const;

  const YamlNode* node_;
  std::string_view file_;
  std::string path_;
};

}  // namespace motoric::robot
