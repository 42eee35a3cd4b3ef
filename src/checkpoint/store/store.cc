#include "checkpoint/store/store.h"

#include <algorithm>

#include "core/text.h"

namespace motoric {

bool stays_inside(std::string_view relative_path) {
  return !relative_path.starts_with('/') && relative_path.find('\0') == std::string_view::npos &&
         std::ranges::count(split(relative_path, '/'), "..") == 0;
}

}  // namespace motoric
