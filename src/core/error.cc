#include "core/error.h"

#include <cstdio>

#include "core/text.h"

namespace motoric {

void print_note(std::string_view note) {
  std::fputs(fmt::format("note: {}\n", printable(note)).c_str(), stderr);
}

}  // namespace motoric
