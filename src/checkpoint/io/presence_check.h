#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/io/extent.h"

namespace motoric {

/// Gathers the extents that a load will read, so that all that is missing is reported at once and
/// before any work is done.
class PresenceCheck {
 public:
  void add(const Extent& extent, std::string_view leaf);
  /// For bytes that do not even have a place: "file: what is wrong; what to do".
  void add_problem(std::string_view problem, std::string_view leaf);
  /// Whether so many problems are known that it is useless to look for more.
  bool is_full() const { return problems_.size() >= most_listed; }

  /// Throws if there is a problem, or a file is absent or too short, with a line for each.
  void run(const std::filesystem::path& checkpoint) &&;

 private:
  static constexpr std::size_t most_listed = 1000;

  struct Need {
    std::uint64_t bytes = 0;
    std::string leaf;  ///< the one that reaches furthest into the file
  };

  std::map<std::string, Need> needs_;
  std::vector<std::string> problems_;
};

}  // namespace motoric
