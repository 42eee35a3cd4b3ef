#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/system.h"

namespace motoric::data {

struct Statistics {
  std::vector<float> mean;
  std::vector<float> deviation;
};

/// Where to put the rows around a time t. An empty span is not read.
struct Window {
  std::span<float> proprio;       ///< at t − H … t + T
  std::span<float> extero;        ///< at t … t + T; pixels are 0 to 255
  std::span<float> actions;       ///< at t − H … t + T − 1
  std::span<float> commands;      ///< at t … t + T
  std::span<float> rewards;       ///< at t … t + T − 1
  std::span<float> values;        ///< at t + 1 … t + T
  std::span<float> expert_flags;  ///< at t … t + T − 1, as 0 or 1
};

/// Episodes as windows of H steps of history and T of future. They stay on the disk, so there may
/// be more than fit in memory.
class DataSet {
 public:
  struct Source {
    /// A processed folder; or a raw_data.hdf5, a robot's episode, or a folder with any of those
    /// below it.
    std::filesystem::path path;
    std::size_t history;
    std::size_t horizon;
    /// Where raw files are processed to. What is there already, from the same files, is used again.
    /// Processed columns that are not plain float32 are copied there for as long as this lives.
    std::filesystem::path work_folder;
    /// A `system` as `system()` gives it, which names and orders the observations of raw files that
    /// have no system.yaml beside them. Data with its names in another order are refused. May be
    /// empty.
    std::string system;
  };

  /// Throws, naming the file and the episode, for a column that is missing, misshapen or not
  /// finite, and if no episode is long enough for a window.
  explicit DataSet(const Source& source);
  DataSet(const DataSet&) = delete;
  DataSet& operator=(const DataSet&) = delete;
  ~DataSet();

  const Columns& columns() const;
  /// The text of system.yaml.
  const std::string& system() const;
  /// By the scaler's name: proprio_obs, extero_obs, actions, commands, rewards or values. Empty for
  /// a signal that there is none of, and for images.
  Statistics statistics(std::string_view scaler) const;
  /// By a label's name (reward, value or expert_policy_flag): an episode that came without it. A
  /// robot's have none.
  const std::map<std::string, std::string>& missing_labels() const;
  /// Differs if the contents do, wherever they lie.
  std::string fingerprint() const;

  std::size_t windows() const;
  /// The first window of each episode, and last the number of windows.
  std::span<const std::size_t> episode_starts() const;
  /// Threads may call it at once. Throws if the files have been damaged.
  void read(std::size_t window, const Window& rows) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric::data
