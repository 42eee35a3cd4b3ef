#include "data/episode_reader.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "data/jpeg.h"

namespace motoric::data {
namespace {

constexpr std::size_t max_episode_rows = 1'000'000'000;

/// Isaac Lab has observations under obs/, and a robot beside the other columns.
std::string find_observation(const hdf5::Group& group, const std::string& name) {
  return group.has(name) && !group.has("obs/" + name) ? name : "obs/" + name;
}

[[noreturn]] void fail_without(const hdf5::Group& group, const std::string& name) {
  std::vector<std::string> names;
  for (const std::string& own : group.names()) {
    if (own != "obs" || !group.has_group(own)) {
      names.push_back(own);
      continue;
    }
    for (const std::string& inner : group.group(own).names()) names.push_back("obs/" + inner);
  }
  fail(
      "{}: the column '{}' is missing, and there is {}; add it, or correct the system's "
      "description",
      group.place(), name, names.empty() ? "no other" : join(names));
}

hdf5::Table require(const hdf5::Group& group, const std::string& name) {
  if (!group.has(name)) fail_without(group, name);
  return group.table(name);
}

}  // namespace

void read_finite(const hdf5::Table& table, std::size_t first, std::span<float> numbers) {
  table.read(first, numbers);
  const std::size_t bad = find_non_finite(numbers);
  if (bad == numbers.size()) return;
  fail("{}: row {}, column {} is {} as a float32; mend that value, or remove its episode",
       table.place(), first + bad / table.width(), bad % table.width(), numbers[bad]);
}

void check_frame(const hdf5::Table& camera, std::size_t row, std::string_view jpeg,
                 const Shape& image) {
  const Shape found = jpeg_shape(jpeg);
  if (found == image) return;
  fail("{}: frame {} is {}, but must be a JPEG of {}; write it again", camera.place(), row,
       found.empty() ? "no JPEG" : format_shape(found), format_shape(image));
}

void decode_frame(const hdf5::Table& camera, std::size_t row, std::string_view jpeg,
                  const Shape& image, std::span<std::uint8_t> pixels) {
  if (decode_jpeg(jpeg, image[0], image[1], pixels)) return;
  check_frame(camera, row, jpeg, image);
  fail("{}: frame {} is a damaged JPEG; write it again, or remove its episode", camera.place(),
       row);
}

Episode::Episode(const hdf5::Group& group, const Columns& columns)
    : place_(group.place()),
      prompt_(group.text(attribute::prompt)),
      widths_(widths_of(columns)),
      rows_(require(group, signal_names[actions].raw).rows()) {
  if (rows_ > max_episode_rows) {
    fail("{}: has {} rows, and the limit is {}; split it", place_, format_count(rows_),
         format_count(max_episode_rows));
  }
  open_observations(group, proprio, columns.proprio);
  open_observations(group, extero, columns.extero);
  if (!columns.images.empty()) image_.assign(columns.images.begin() + 1, columns.images.end());
  for (const std::string& name : columns.cameras) open_camera(group, name);
  for (std::size_t signal = actions; signal < signal_count; ++signal) {
    const char* const name = signal_names[signal].raw;
    if (is_label(signal) ? group.has(name) : widths_[signal] > 0)
      parts_[signal].push_back(open(group, name, widths_[signal]));
  }
}

void Episode::check_rows(const hdf5::Table& table) const {
  if (table.rows() == rows_) return;
  fail("{}: has {} rows, but 'actions' has {}; give every column a row for each step",
       table.place(), table.rows(), rows_);
}

hdf5::Table Episode::open(const hdf5::Group& group, const std::string& name,
                          std::size_t width) const {
  hdf5::Table table = require(group, name);
  // A map [n, L, W] would be flattened with the wrong axis running fastest.
  const auto long_axes = std::count_if(table.shape().begin() + 1, table.shape().end(),
                                       [](std::size_t size) { return size != 1; });
  if (table.width() != width || long_axes > 1) {
    fail("{}: has the shape {}, but must be [steps, {}]; correct it, or the system's description",
         table.place(), format_shape(table.shape()), width);
  }
  check_rows(table);
  return table;
}

void Episode::open_observations(const hdf5::Group& group, Signal signal,
                                const std::vector<Columns::Signal>& parts) {
  if (parts.empty()) return;
  const std::string joined = find_observation(group, signal_names[signal].raw);
  if (group.has(joined)) return parts_[signal].push_back(open(group, joined, widths_[signal]));
  if (!group.has("obs") && !group.has(parts[0].name)) fail_without(group, signal_names[signal].raw);
  for (const Columns::Signal& part : parts) {
    parts_[signal].push_back(
        open(group, find_observation(group, part.name), element_count(part.shape)));
  }
}

void Episode::open_camera(const hdf5::Group& group, const std::string& name) {
  const hdf5::Table& camera = cameras_.emplace_back(require(group, find_observation(group, name)));
  const Shape frame(camera.shape().begin() + 1, camera.shape().end());
  if (!camera.holds_blobs() && (!camera.holds_bytes() || frame != image_)) {
    fail("{}: is {}{}; write each frame as uint8 {}, or as the bytes of a JPEG", camera.place(),
         format_shape(camera.shape()), camera.holds_bytes() ? "" : " and not uint8",
         format_shape(image_));
  }
  check_rows(camera);
}

std::vector<std::string> Episode::read_frames(const hdf5::Table& camera, std::size_t first,
                                              std::size_t count) const {
  std::vector<std::string> frames(count);
  if (camera.holds_blobs()) {
    camera.read(first, frames);
    std::vector<std::uint8_t> decoded(element_count(image_));
    for (std::size_t i = 0; i < count; ++i)
      decode_frame(camera, first + i, frames[i], image_, decoded);
    return frames;
  }
  std::vector<std::uint8_t> pixels(count * camera.width());
  camera.read(first, pixels);
  for (std::size_t i = 0; i < count; ++i) {
    frames[i] = encode_jpeg(std::span(pixels).subspan(i * camera.width(), camera.width()),
                            image_[0], image_[1]);
  }
  return frames;
}

Rows Episode::read(std::size_t first, std::size_t count) const {
  Rows rows{count};
  std::vector<float> part;
  for (std::size_t signal = 0; signal < signal_count; ++signal) {
    std::vector<float>& joined = rows.numbers[signal];
    joined.resize(count * widths_[signal]);
    std::size_t column = 0;
    for (const hdf5::Table& table : parts_[signal]) {
      const std::size_t width = table.width();
      part.resize(count * width);
      read_finite(table, first, part);
      for (std::size_t row = 0; row < count; ++row)
        std::copy_n(&part[row * width], width, &joined[row * widths_[signal] + column]);
      column += width;
    }
  }
  for (const hdf5::Table& camera : cameras_)
    rows.frames.push_back(read_frames(camera, first, count));
  return rows;
}

EpisodeFile::EpisodeFile(const std::filesystem::path& path) : file_(hdf5::Group::open(path)) {
  const std::optional<std::int64_t> version = file_.number(attribute::version);
  is_ours_ = version.has_value();
  if (version && *version != attribute::current_version) {
    refuse_version(path.string(), fmt::format("{}", *version), attribute::current_version);
  }
  if (file_.has_group("data")) {
    names_ = episodes_.emplace(file_.group("data")).names();
  } else if (file_.has("data")) {
    fail("{}: is one column of a processed folder; give that folder, with its start_idxs.hdf5",
         path.string());
  }
}

hdf5::Group EpisodeFile::group(std::size_t index) const { return episodes_->group(names_[index]); }

Episode EpisodeFile::episode(std::size_t index, const Columns& columns) const {
  return is_from_robot() ? Episode(file_, columns) : Episode(group(index), columns);
}

bool EpisodeFile::is_marked(std::size_t index, const char* attribute) const {
  return is_ours_ && !is_from_robot() && group(index).number(attribute) == 1;
}

std::optional<System> EpisodeFile::own_system() const {
  std::optional<std::string> text = is_ours_ ? file_.text(attribute::system) : std::nullopt;
  if (!text) return std::nullopt;
  return parse_system(*std::move(text), file_.place() + ": its attribute 'system'");
}

std::optional<System> EpisodeFile::evident_system() const {
  if (size() == 0) return std::nullopt;
  const std::optional<hdf5::Group> first = is_from_robot() ? std::nullopt : std::optional(group(0));
  const hdf5::Group& episode = first ? *first : file_;
  if (episode.has("obs")) return std::nullopt;
  const auto width = [&](Signal signal, bool is_required) -> std::size_t {
    const char* const name = signal_names[signal].raw;
    if (!is_required && !episode.has(name)) return 0;
    const hdf5::Table table = require(episode, name);
    if (table.width() > 1 << 14 || (is_required && table.width() == 0)) {
      fail("{}: has the shape {}; write it as [steps, values], or describe it in a system.yaml",
           table.place(), format_shape(table.shape()));
    }
    return table.width();
  };
  Columns columns{.proprio = {{signal_names[proprio].raw, {width(proprio, true)}}},
                  .actions = width(actions, true),
                  .commands = width(commands, false)};
  if (const std::size_t size = width(extero, false); size > 0)
    columns.extero = {{signal_names[extero].raw, {size}}};
  return make_system("robot", columns);
}

}  // namespace motoric::data
