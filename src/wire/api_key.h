#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace motoric::wire {

constexpr const char* api_key_variable = "MOTORIC_API_KEY";

/// From the file, if one is named, or else from the environment. Never from an argument, which
/// other users of the machine can read.
std::optional<std::string> read_api_key(const std::filesystem::path& file);

/// Throws unless a header can carry the key. `origin` names it.
void check_api_key(std::string_view key, std::string_view origin);

}  // namespace motoric::wire
