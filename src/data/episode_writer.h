#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "data/rows.h"

namespace motoric::data {

/// Streams episodes into a file like SimDist's raw_data.hdf5, which appears whole or not at all.
class EpisodeWriter {
 public:
  /// With `pads`, windows will reach each episode's first and last rows.
  EpisodeWriter(const std::filesystem::path& path, System system, bool pads);
  EpisodeWriter(const EpisodeWriter&) = delete;
  EpisodeWriter& operator=(const EpisodeWriter&) = delete;
  ~EpisodeWriter();

  /// Adds to the present episode. A label is either in all the rows of a file, or in none.
  void add(const Rows& rows);
  /// If it `fell`, the last row is the state after that.
  void end_episode(bool fell, const std::string& prompt = {});
  /// Adds the episodes of a file that another writer made for the same system.
  void add_file(const std::filesystem::path& path);
  void commit();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric::data
