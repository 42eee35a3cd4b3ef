#pragma once

#include "core/error.h"

namespace motoric {

/// Parsers know bytes and not files, so these two give a cause alone. Whoever read the bytes adds
/// the place and the cure.

/// The bytes break the rules of their format.
class Malformed : public Error {
 public:
  using Error::Error;
};

/// Compressed bytes decode to more than there is room for.
class TooLong : public Malformed {
 public:
  using Malformed::Malformed;
};

/// The bytes may be sound, but use a feature that is not implemented or pass a limit.
class Unsupported : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void malformed(fmt::format_string<Args...> cause, Args&&... args) {
  throw Malformed(fmt::format(cause, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> cause, Args&&... args) {
  throw Unsupported(fmt::format(cause, std::forward<Args>(args)...));
}

}  // namespace motoric
