#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace motoric {

/// A YAML value, with its aliases and merge keys expanded.
struct YamlNode {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;  ///< in lower case, if the parent is a map
  std::string text;
  std::vector<YamlNode> children;
  int line = 0;  ///< from 1; 0 if the value comes from an override

  const YamlNode* find(std::string_view name) const;
};

/// Parses one document, which `source` names in errors. Refuses a repeated key, indentation by
/// tabs, nesting beyond 32 levels, and more than 100,000 values or 4 MiB once aliases are expanded.
YamlNode parse_yaml(std::string_view text, std::string_view source);

/// A document that parses to the same values.
std::string format_yaml(const YamlNode& root);

/// Applies `--set path=value`, where null removes the key. A step of the dotted path is a map's
/// key, or a list item's index, `name` or `term`.
void override_value(YamlNode& root, std::string_view path, std::string_view value);

}  // namespace motoric
