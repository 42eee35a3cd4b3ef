#pragma once

#include <filesystem>
#include <optional>

#include "control/location.h"
#include "core/yaml.h"

namespace motoric::controller {

/// A file that a checkpoint carries, in its tree's folder or the one above.
std::optional<std::filesystem::path> carried_file(const Checkpoint& checkpoint,
                                                  std::string_view name);
std::optional<std::filesystem::path> carried_robot_file(const Checkpoint& checkpoint);
std::optional<std::filesystem::path> carried_robot_file(const Location& location);

/// The dotted path of the first key in which two robot files differ as to what a policy sees and
/// does; empty if there is none. Noise does not count, nor do gains that only one of them gives.
std::string first_acting_difference(const YamlNode& one, const YamlNode& other);

}  // namespace motoric::controller
