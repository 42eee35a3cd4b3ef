#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace motoric {

using Json = nlohmann::json;

/// Parses JSON as Python writes it: bare NaN, Infinity and -Infinity become those words as strings.
/// `source` names the text in errors. Nesting is limited to 256 levels.
Json parse_json(std::string_view text, std::string_view source);

/// The same from a file of at most 256 MiB.
Json read_json_file(const std::filesystem::path& path);

/// Takes the keys and decimal indices that lead to a value, and the value.
using JsonVisitor = std::function<void(std::span<const std::string>, const Json&)>;

/// Parses as `parse_json` does but builds no document: `visit` sees each scalar, empty array and
/// empty object, in the order of the text.
void scan_json(std::string_view text, std::string_view source, const JsonVisitor& visit);

}  // namespace motoric
