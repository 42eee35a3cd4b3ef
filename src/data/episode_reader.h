#pragma once

#include "data/hdf5.h"
#include "data/rows.h"

namespace motoric::data {

/// One episode, whose columns are all there and of the right shapes.
class Episode {
 public:
  Episode(const hdf5::Group& group, const Columns& columns);

  /// "FILE: data/demo_3"
  const std::string& place() const { return place_; }
  std::size_t rows() const { return rows_; }
  const std::optional<std::string>& prompt() const { return prompt_; }
  bool has(std::size_t signal) const { return !parts_[signal].empty(); }

  /// A label that it lacks is 0. Throws for a number that is not finite.
  Rows read(std::size_t first, std::size_t count) const;

 private:
  hdf5::Table open(const hdf5::Group& group, const std::string& name, std::size_t width) const;
  void open_observations(const hdf5::Group& group, Signal signal,
                         const std::vector<Columns::Signal>& parts);
  void open_camera(const hdf5::Group& group, const std::string& name);
  void check_rows(const hdf5::Table& table) const;
  std::vector<std::string> read_frames(const hdf5::Table& camera, std::size_t first,
                                       std::size_t count) const;

  std::string place_;
  std::optional<std::string> prompt_;
  std::array<std::size_t, signal_count> widths_;
  Shape image_;
  std::size_t rows_;
  /// For each signal, the tables that lie side by side in it.
  std::array<std::vector<hdf5::Table>, signal_count> parts_;
  std::vector<hdf5::Table> cameras_;
};

/// A robot's episode, or a raw_data.hdf5 with many.
class EpisodeFile {
 public:
  explicit EpisodeFile(const std::filesystem::path& path);

  bool is_from_robot() const { return !episodes_; }
  std::size_t size() const { return is_from_robot() ? 1 : names_.size(); }
  Episode episode(std::size_t index, const Columns& columns) const;
  /// One of our attributes of an episode.
  bool is_marked(std::size_t index, const char* attribute) const;

  /// The one in the file, if we wrote it.
  std::optional<System> own_system() const;
  /// From the widths of the columns, if the observations come joined, as a robot's do.
  std::optional<System> evident_system() const;

 private:
  hdf5::Group group(std::size_t index) const;

  hdf5::Group file_;
  bool is_ours_;
  std::optional<hdf5::Group> episodes_;
  std::vector<std::string> names_;
};

/// Reads whole rows, and throws for a number that is not finite.
void read_finite(const hdf5::Table& table, std::size_t first, std::span<float> numbers);

/// Throws unless it is a JPEG of this [rows, columns, 3].
void check_frame(const hdf5::Table& camera, std::size_t row, std::string_view jpeg,
                 const Shape& image);
/// Throws if it is damaged, too.
void decode_frame(const hdf5::Table& camera, std::size_t row, std::string_view jpeg,
                  const Shape& image, std::span<std::uint8_t> pixels);

}  // namespace motoric::data
