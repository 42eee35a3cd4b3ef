#pragma once

#include <string_view>

#include "checkpoint/array_stream.h"
#include "checkpoint/io/presence_check.h"
#include "core/array.h"

namespace motoric {

/// The stored elements of one array, in whatever format. Threads may share a source.
class ArraySource {
 public:
  virtual ~ArraySource() = default;

  /// Tells `check` of every extent that `read` needs, and reads none.
  virtual void list_extents(PresenceCheck& check, std::string_view leaf) const = 0;

  virtual Array read() const = 0;

  /// The same elements in bounded memory. The stream must not outlive the source.
  virtual ByteStream stream() const = 0;
};

}  // namespace motoric
