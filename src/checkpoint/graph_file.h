#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace motoric {

/// The file that holds a traced function.
constexpr std::string_view graph_file_name = "motoric_graph.json";

/// The one for a tree: in its own folder, its step's or its run's, or else in the nearest other
/// step of its run, an earlier one first.
std::optional<std::filesystem::path> find_graph_file(const std::filesystem::path& tree);

}  // namespace motoric
