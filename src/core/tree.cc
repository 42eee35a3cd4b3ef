#include "core/tree.h"

namespace motoric {

std::string join_path(const Path& path, char separator) {
  std::string result;
  for (const Key& key : path) {
    if (&key != path.data()) result += separator;
    result += key.name;
  }
  return result;
}

}  // namespace motoric
