#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <string_view>

namespace motoric {

using Json = nlohmann::json;

/// Parses JSON as Python writes it: bare NaN, Infinity and -Infinity become those words as strings.
/// `source` names the text in errors. Nesting is limited to 256 levels.
Json parse_json(std::string_view text, std::string_view source);

/// The same from a file of at most 256 MiB.
Json read_json_file(const std::filesystem::path& path);

}  // namespace motoric
