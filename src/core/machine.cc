#include "core/machine.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace motoric {

// A line is "0::PATH" in version 2 of control groups, and "N:memory:PATH" in version 1.
std::size_t control_group_memory(const std::filesystem::path& root) {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::/");
    if (!is_unified && line.find(":memory:/") == std::string::npos) continue;
    const std::filesystem::path top = root / "sys/fs/cgroup" / (is_unified ? "" : "memory");
    for (std::filesystem::path group = line.substr(line.find('/') + 1);;
         group = group.parent_path()) {
      std::ifstream file(top / group / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      if (std::size_t limit = 0; file >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

std::size_t installed_memory() {
  static const std::size_t bytes =
      std::min(static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
               control_group_memory("/"));
  return bytes;
}

}  // namespace motoric
