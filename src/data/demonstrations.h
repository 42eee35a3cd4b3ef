#pragma once

#include <filesystem>
#include <optional>

#include "data/system.h"

namespace motoric::data {

/// An episode as a policy learns to imitate it.
struct Demonstration {
  std::string place;  ///< "FILE: data/demo_3"
  std::optional<std::string> prompt;
  std::vector<float> states;   ///< [rows, the proprioception and then the command]
  std::vector<float> actions;  ///< [rows, actions], as they were executed
  /// For each row, how many from it on are the expert's with no break.
  std::vector<std::uint32_t> expert_runs;
  std::vector<std::vector<std::string>> frames;  ///< for each camera, a JPEG for each row

  std::size_t rows() const { return expert_runs.size(); }
};

/// All the episodes at or below a path, in memory, with their frames compressed.
struct Demonstrations {
  /// Throws, naming the file and the episode, for a column that is missing, misshapen or not
  /// finite.
  explicit Demonstrations(const std::filesystem::path& its_path);

  std::size_t state_size() const { return columns.proprio_size() + columns.commands; }
  /// uint8 [rows, columns, 3]
  Array image(const Demonstration& episode, std::size_t camera, std::size_t row) const;

  std::filesystem::path path;
  Columns columns;
  std::string digest;
  std::vector<Demonstration> episodes;
};

}  // namespace motoric::data
