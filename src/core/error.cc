#include "core/error.h"

#include <atomic>
#include <cstdio>

#include "core/text.h"

namespace motoric {

namespace {

std::atomic<bool> is_muted = false;

}  // namespace

void mute_notes() { is_muted = true; }

void print_note(std::string_view note) {
  if (is_muted) return;
  std::fputs(fmt::format("note: {}\n", printable(note)).c_str(), stderr);
}

void refuse_version(std::string_view file, std::string_view found, int known) {
  fail("{}: is of version {}, and this motoric reads version {}; use a newer one", file,
       printable(found), known);
}

}  // namespace motoric
