#pragma once

#include <fmt/core.h>

#include <functional>
#include <string_view>

#include "motoric/error.h"

namespace motoric {

/// Throws Error. A message reads "where: what was found, and what was expected; what to do".
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Hears of what is no error but must not pass in silence: a step chosen, a default assumed.
using Notes = std::function<void(std::string_view)>;

/// Writes "note: ..." to standard error.
void print_note(std::string_view note);
inline Notes or_printed(const Notes& notes) { return notes ? notes : print_note; }
/// Makes `print_note` do nothing, in a process that repeats the work of another.
void mute_notes();

/// For a stored format of ours, whose version is not the one that this release writes.
[[noreturn]] void refuse_version(std::string_view file, std::string_view found, int known);

}  // namespace motoric
