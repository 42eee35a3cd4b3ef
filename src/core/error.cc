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

}  // namespace motoric
