#pragma once

#include "control/location.h"
#include "models/model.h"
#include "motoric/chunk_source.h"

namespace motoric::chunks {

using Source = std::unique_ptr<ChunkSource>;

/// open_chunk_source, for inputs like those of `example`.
Source open_source(const Location& location, const ChunkSourceOptions& options,
                   const models::Example& example);

// The kinds of source. The errors of the first two name no file or server.
Source make_entry_source(const Policy& policy, const ChunkSourceOptions& options);
Source make_remote_source(const std::string& url, const ChunkSourceOptions& options);
Source make_openpi_source(const Location& location, const ChunkSourceOptions& options);

/// The shape of an entry that has these ports, less their batch axis. Throws if it gives no chunks
/// or cannot follow the schedule.
ChunkShape shape_of_entry(const std::string& entry, const std::vector<Port>& inputs,
                          const std::vector<Port>& outputs, Scheduling schedule);
/// The state, and then the cameras.
std::vector<Port> observation_ports(const ChunkSourceOptions& options);
/// With zeros after the values.
std::vector<float> padded(std::span<const float> values, std::size_t size);

}  // namespace motoric::chunks
