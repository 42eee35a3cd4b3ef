#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "checkpoint/ocdbt/tables.h"

namespace motoric::ocdbt {

/// What a manifest says of the newest version of its database.
struct Manifest {
  /// If so it holds settings only, and the greatest `manifest.<16 hex digits>` has the rest.
  bool numbered = false;
  std::vector<DataFile> files;
  std::optional<Reference> root;  ///< nothing for an empty database
  unsigned root_height = 0;
};

/// Takes the body of an envelope. Throws Malformed or Unsupported.
Manifest decode_manifest(std::string_view body);

}  // namespace motoric::ocdbt
