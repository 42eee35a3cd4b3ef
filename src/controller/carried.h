#pragma once

#include <filesystem>
#include <optional>

#include "core/yaml.h"

namespace motoric {
class Checkpoint;
}

namespace motoric::controller {

/// A file that a checkpoint carries, in its tree's folder or the one above.
std::optional<std::filesystem::path> carried_file(const Checkpoint& checkpoint,
                                                  std::string_view name);
std::optional<std::filesystem::path> carried_robot_file(const Checkpoint& checkpoint);
/// The same from a path or a URL.
std::optional<std::filesystem::path> find_carried_robot_file(const std::string& location);

/// The dotted path of the first key in which two robot files differ as to what a policy sees and
/// does; empty if there is none. Noise does not count, nor do gains that only one of them gives.
std::string first_acting_difference(const YamlNode& one, const YamlNode& other);

}  // namespace motoric::controller
