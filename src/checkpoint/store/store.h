#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/io/extent.h"

namespace motoric {

/// Bytes under keys such as "params.kernel/0.0". Threads may share a store.
class Store {
 public:
  virtual ~Store() = default;

  /// Where the value is, if there is one. It is not read.
  virtual std::optional<Extent> find(std::string_view key) const = 0;

  /// For a key that should be there and is not: "file: what is absent; what to do".
  virtual std::string explain_absent(std::string_view key) const = 0;
};

/// Whether a path that a checkpoint names stays in the folder that it is joined to.
bool stays_inside(std::string_view relative_path);

}  // namespace motoric
