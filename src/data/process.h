#pragma once

#include "data/data_set.h"

/// From raw episodes to SimDist's processed folder.
namespace motoric::data {

constexpr const char* system_file = "system.yaml";
constexpr const char* scalers_file = "scaler_params.json";
constexpr const char* starts_file = "start_idxs.hdf5";
constexpr const char* images_file = "images.hdf5";
/// Ours: {version, source, history, horizon, missing, note}.
constexpr const char* origin_file = "motoric.json";
constexpr int origin_version = 1;
constexpr std::size_t max_system_bytes = 1 << 20;

/// No window has any of this many rows at either end of an episode.
constexpr std::size_t margin = 5;

System given_system(const DataSet::Source& source);

/// Files of episodes that share their columns.
struct RawFiles {
  std::vector<std::filesystem::path> paths;
  System system;
  std::string digest;  ///< of their contents
};

/// Those at or below a path. Throws if there are none.
RawFiles find_raw_files(const std::filesystem::path& path);

struct Processed {
  std::filesystem::path folder;
  bool is_derived;  ///< from raw files that are at hand
};

/// The processed folder that `source` names, or else that of its raw files, which is made unless it
/// is there already.
Processed find_or_process(const DataSet::Source& source);

}  // namespace motoric::data
