#pragma once

#include <vector>

#include "checkpoint/zarr/chunk.h"

namespace motoric::zarr {

/// Joins the chunks of an array into one stream in C order. A chunk is open only from its first
/// element to its last. `metadata` must outlive the stream.
ByteStream weave(std::vector<Chunk> chunks, const Metadata& metadata);

}  // namespace motoric::zarr
