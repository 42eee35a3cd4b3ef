#include "data/data_set.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "checkpoint/integrity/hash.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/draft.h"
#include "core/error.h"
#include "core/file.h"
#include "core/json.h"
#include "core/progress.h"
#include "core/text.h"
#include "data/episode_reader.h"
#include "data/jpeg.h"
#include "data/process.h"

namespace motoric::data {
namespace {

namespace fs = std::filesystem;

using Places = std::map<std::string, std::string>;

constexpr std::size_t max_window_steps = 10'000;
constexpr std::size_t starts_per_block = 1 << 16;

/// H and T, if the folder's name ends in _H-<H>_T-<T>.
std::optional<Shape> window_in_name(const fs::path& folder) {
  std::error_code ignored;
  const std::string name = fs::canonical(folder, ignored).filename();
  const std::size_t h = name.rfind("_H-");
  const std::size_t t = name.rfind("_T-");
  if (t == std::string::npos || h > t) return std::nullopt;
  const auto history = parse_digits(name.substr(h + 3, t - h - 3));
  const auto horizon = parse_digits(name.substr(t + 3));
  return history && horizon ? std::optional(Shape{*history, *horizon}) : std::nullopt;
}

/// Of a column in chunks or of another type, which the library reads at random a hundred times more
/// slowly. It loses its name once it is whole, and so lasts only as long as the process.
struct PlainCopy {
  explicit PlainCopy(const fs::path& name) : draft(name), file(draft.path()) {}

  Draft draft;
  NewFile file;
};

/// Numbers in lists of any depth, or one alone. Anything else gives NaN.
void flatten(const Json& json, std::vector<float>& numbers) {
  if (!json.is_array()) return numbers.push_back(json.is_number() ? json.get<float>() : NAN);
  for (const Json& item : json) flatten(item, numbers);
}

Statistics read_scaler(const Json& scalers, const char* name, std::size_t width,
                       const fs::path& file) {
  Statistics scaler;
  for (const auto& [key, numbers] : {std::pair{"mean", &scaler.mean}, {"std", &scaler.deviation}}) {
    if (scalers.contains(name) && scalers[name].contains(key))
      flatten(scalers[name][key], *numbers);
    if (numbers->size() != width || find_non_finite(*numbers) < width) {
      fail("{}: '{}' must have a '{}' of {} finite numbers; process the episodes again",
           file.string(), name, key, width);
    }
  }
  if (std::ranges::min(scaler.deviation) < 0)
    fail("{}: '{}' has a negative 'std'; process the episodes again", file.string(), name);
  return scaler;
}

/// Equal totals would hide that a signal has another size, or that a map lies the other way.
void compare_shapes(const fs::path& path, const std::vector<Columns::Signal>& found,
                    const std::vector<Columns::Signal>& expected) {
  for (const Columns::Signal& own : found) {
    const auto wanted = std::ranges::find(expected, own.name, &Columns::Signal::name);
    if (wanted == expected.end() || wanted->shape == own.shape) continue;
    if (own.shape == Shape{element_count(wanted->shape)}) continue;
    fail("{}: its '{}' has the shape {}, but the model's has {}; give episodes of the same robot",
         path.string(), own.name, format_shape(own.shape), format_shape(wanted->shape));
  }
}

/// Other names may well mean the same, but the same names in another order cannot.
void compare_observations(const fs::path& path, const Columns& found, const Columns& expected) {
  const auto compare = [&](const std::vector<std::string>& own,
                           const std::vector<std::string>& wanted) {
    if (own == wanted || wanted.empty() || wanted[0] == signal_names[proprio].raw) return;
    if (std::ranges::is_permutation(own, wanted)) {
      fail(
          "{}: has {}, but the model takes them in the order {}; record them with the model's "
          "robot file",
          path.string(), join(own), join(wanted));
    }
    print_note(fmt::format("{}: its {} are taken to be the model's {}", path.string(), join(own),
                           join(wanted)));
  };
  const auto names = [](const Columns& columns) {
    std::vector<std::string> all(columns.proprio.size());
    std::ranges::transform(columns.proprio, all.begin(), &Columns::Signal::name);
    return all;
  };
  compare_shapes(path, found.proprio, expected.proprio);
  compare_shapes(path, found.extero, expected.extero);
  compare(names(found), names(expected));
  if (!found.cameras.empty()) compare(found.cameras, expected.cameras);
}

}  // namespace

struct DataSet::Impl {
  Impl(const Source& source, fs::path its_folder)
      : history(source.history),
        horizon(source.horizon),
        folder(std::move(its_folder)),
        system(read_system(source)) {
    const bool knows_window = check_origin();
    open_columns(source.work_folder);
    open_cameras();
    read_starts(knows_window);
    read_scalers();
    scan();
  }

  System read_system(const Source& source) const {
    const fs::path file = folder / system_file;
    if (!is_there(file) && !source.system.empty()) return given_system(source);
    return parse_system(read_text_file(file, max_system_bytes), file.string());
  }

  /// Gives whether the folder says which windows it was made for.
  bool check_origin() {
    std::optional<Shape> window = window_in_name(folder);
    if (const fs::path file = folder / origin_file; is_there(file)) {
      try {
        const Json origin = read_json_file(file);
        if (origin.at("version") != origin_version) {
          refuse_version(file.string(), origin.at("version").dump(), origin_version);
        }
        window =
            Shape{origin.at("history").get<std::size_t>(), origin.at("horizon").get<std::size_t>()};
        missing_labels = origin.at("missing").get<Places>();
        if (const auto note = origin.at("note").get<std::string>(); !note.empty()) print_note(note);
      } catch (const Json::exception&) {
        fail("{}: is damaged; remove its folder, and process the episodes again", file.string());
      }
    }
    if (window && *window != Shape{history, horizon}) {
      fail(
          "{}: has windows of {} steps of history and {} of future, but the model's have {} and "
          "{}; give the raw episodes instead",
          folder.string(), (*window)[0], (*window)[1], history, horizon);
    }
    return window.has_value();
  }

  void check_rows(const hdf5::Table& table) const {
    if (table.rows() == rows()) return;
    fail("{}: has {} rows, but proprio_obs has {}; process the episodes again", table.place(),
         table.rows(), rows());
  }

  void open_columns(const fs::path& work_folder) {
    const auto widths = widths_of(system.columns);
    for (std::size_t signal = 0; signal < signal_count; ++signal) {
      if (widths[signal] == 0) continue;
      const fs::path file = folder / fmt::format("{}.hdf5", signal_names[signal].processed);
      hdf5::Table& table = tables[signal].emplace(hdf5::Group::open(file).table("data"));
      if (table.width() != widths[signal] || table.shape().size() > 2) {
        fail("{}: has the shape {}, but must be [rows, {}]; correct it, or {}", table.place(),
             format_shape(table.shape()), widths[signal], system_file);
      }
      check_rows(table);
      if (!table.read_directly_from(file)) copies[signal].emplace(work_folder / file.stem());
    }
  }

  /// If the system names no exteroception, all the cameras that are there, in natural order.
  void open_cameras() {
    Columns& columns = system.columns;
    const bool is_described = !columns.cameras.empty();
    if (!is_described && (!columns.extero.empty() || !is_there(folder / images_file))) return;
    const hdf5::Group file = hdf5::Group::open(folder / images_file);
    if (!is_described) columns.cameras = file.names();
    for (const std::string& name : columns.cameras) {
      const hdf5::Table& camera = cameras.emplace_back(file.table(name));
      if (!camera.holds_blobs())
        fail("{}: is an array; write each frame as the bytes of a JPEG", camera.place());
      check_rows(camera);
    }
    if (is_described || cameras.empty()) return;
    std::string first;
    cameras[0].read(0, std::span(&first, 1));
    columns.images = jpeg_shape(first);
    if (columns.images.empty()) fail("{}: frame 0 is no JPEG; write it again", cameras[0].place());
    columns.images.insert(columns.images.begin(), cameras.size());
    system = make_system(system.name, columns);
  }

  /// Each run of consecutive starts is an episode.
  void read_starts(bool knows_window) {
    const hdf5::Table table = hdf5::Group::open(folder / starts_file).table("data");
    if (table.width() != 1 || table.rows() == 0) {
      fail("{}: has the shape {}, but must list at least one window; process longer episodes",
           table.place(), format_shape(table.shape()));
    }
    const std::size_t length = history + horizon + 1;
    std::vector<std::int64_t> starts;
    std::size_t last = 0;
    for (std::size_t window = 0; window < table.rows(); ++window) {
      if (window % starts_per_block == 0) {
        starts.resize(std::min(starts_per_block, table.rows() - window));
        table.read(window, starts);
      }
      const auto start = static_cast<std::size_t>(starts[window % starts_per_block]);
      const bool is_first = window == 0 || start != last + 1;
      // With no H and T to go by, only the gaps show that no window spans two episodes.
      const bool is_crowded =
          !knows_window && is_first && window > 0 && start < last + length + 2 * margin;
      if (start >= rows() || rows() - start < length || is_crowded) {
        fail(
            "{}: there is no room in its episode for a window of {} rows near row {}; give the "
            "raw episodes instead",
            table.place(), length, static_cast<std::int64_t>(start));
      }
      if (is_first) {
        first_windows.push_back(window);
        first_rows.push_back(start);
      }
      last = start;
    }
    first_windows.push_back(table.rows());
  }

  void read_scalers() {
    const fs::path file = folder / scalers_file;
    const Json saved = read_json_file(file);
    for (std::size_t signal = 0; signal < signal_count; ++signal) {
      const char* const name = signal_names[signal].scaler;
      if (name != nullptr && tables[signal])
        scalers[name] = read_scaler(saved, name, tables[signal]->width(), file);
    }
  }

  /// Names the episode of a row that could not be read.
  [[noreturn]] void fail_at(std::size_t row, const Error& error) const {
    const auto begun =
        std::ranges::count_if(first_rows, [&](std::size_t first) { return first <= row + margin; });
    fail("{} (in episode {}, counted from 0)", error.what(),
         std::max<std::ptrdiff_t>(begun, 1) - 1);
  }

  /// Reads everything once, so that a bad value shows now and not hours later.
  void scan() {
    std::size_t row_bytes = 0;
    for (const auto& table : tables) row_bytes += table ? table->width() * sizeof(float) : 0;
    ProgressBar progress("checking the data", rows() * row_bytes);
    integrity::Hasher hasher;
    const auto add = [&](const auto& range) { hasher.add(std::as_bytes(std::span(range))); };
    bool has_values = false;
    std::vector<float> numbers;
    const std::size_t block = rows_per_block(system.columns);
    for (std::size_t first = 0; first < rows(); first += block) {
      const std::size_t count = std::min(block, rows() - first);
      for (std::size_t signal = 0; signal < signal_count; ++signal) {
        if (!tables[signal]) continue;
        numbers.resize(count * tables[signal]->width());
        try {
          read_numbers(signal, first, numbers);
        } catch (const Error& error) {
          fail_at(first + std::min(find_non_finite(numbers) / tables[signal]->width(), count - 1),
                  error);
        }
        add(numbers);
        if (copies[signal]) copies[signal]->file.append(std::as_bytes(std::span(numbers)));
        if (signal == values && !has_values)
          has_values = std::ranges::any_of(numbers, [](float value) { return value != 0; });
      }
      std::vector<std::string> frames(cameras.empty() ? 0 : count);
      for (const hdf5::Table& camera : cameras) {
        camera.read(first, frames);
        for (std::size_t i = 0; i < count; ++i) {
          check_frame(camera, first + i, frames[i], image());
          add(frames[i]);
        }
      }
      progress.advance(count * row_bytes);
    }
    for (std::size_t signal = 0; signal < signal_count; ++signal) {
      if (!copies[signal]) continue;
      copies[signal]->file.finish();
      tables[signal]->read_from_copy(copies[signal]->draft.path());
      copies[signal].reset();
    }
    add(first_rows);
    add(first_windows);
    add(describe(system.columns));
    for (const auto* signals : {&system.columns.proprio, &system.columns.extero}) {
      for (const Columns::Signal& signal : *signals) add(std::span(&signal.noise, 1));
    }
    for (const auto& [name, scaler] : scalers) {
      add(scaler.mean);
      add(scaler.deviation);
    }
    fingerprint = fmt::format("{:016x}", hasher.result());
    // SimDist fills what a robot's episodes lack with zeros.
    if (has_values || is_there(folder / origin_file)) return;
    for (const Signal label : {rewards, values, expert_flags})
      missing_labels[signal_names[label].raw] = folder.string();
  }

  void read_numbers(std::size_t signal, std::size_t first, std::span<float> numbers) const {
    read_finite(*tables[signal], first, numbers);
    if (signal != expert_flags) return;
    for (float& flag : numbers) flag = flag != 0 ? 1 : 0;
  }

  /// [rows, cameras, image]
  void read_images(std::size_t first, std::span<float> pixels) const {
    const Shape shape = image();
    std::vector<std::uint8_t> bytes(element_count(shape));
    std::vector<std::string> frames(horizon + 1);
    for (std::size_t k = 0; k < cameras.size(); ++k) {
      cameras[k].read(first, frames);
      for (std::size_t i = 0; i < frames.size(); ++i) {
        decode_frame(cameras[k], first + i, frames[i], shape, bytes);
        std::ranges::copy(bytes, &pixels[(i * cameras.size() + k) * bytes.size()]);
      }
    }
  }

  void read(std::size_t signal, std::size_t first, std::size_t count, std::span<float> to) const {
    if (to.empty()) return;
    const bool is_images = signal == extero && !cameras.empty();
    const std::size_t width = tables[signal] ? tables[signal]->width()
                              : is_images    ? system.columns.extero_size()
                                             : 0;
    if (to.size() != count * width) {
      fail("{}: a window has {} rows of {} values of {}, but there is room for {} values",
           folder.string(), count, width, signal_names[signal].processed, to.size());
    }
    if (is_images) return read_images(first, to);
    read_numbers(signal, first, to);
  }

  std::size_t rows() const { return tables[proprio]->rows(); }
  Shape image() const { return {system.columns.images.begin() + 1, system.columns.images.end()}; }

  std::size_t history;
  std::size_t horizon;
  fs::path folder;
  System system;
  std::array<std::optional<hdf5::Table>, signal_count> tables;
  std::array<std::optional<PlainCopy>, signal_count> copies;  ///< until they are whole
  std::vector<hdf5::Table> cameras;
  std::vector<std::size_t> first_windows;  ///< of each episode, and last their number
  std::vector<std::size_t> first_rows;     ///< where each of those windows starts
  std::map<std::string, Statistics, std::less<>> scalers;
  Places missing_labels;
  std::string fingerprint;
};

DataSet::DataSet(const Source& source) {
  if (source.horizon == 0 || std::max(source.history, source.horizon) > max_window_steps) {
    fail("{}: a window may have up to {} steps of history, and from 1 to as many of future",
         source.path.string(), format_count(max_window_steps));
  }
  const auto [folder, is_derived] = find_or_process(source);
  try {
    impl_ = std::make_unique<Impl>(source, folder);
  } catch (const Error& error) {
    if (!is_derived) throw;
    fail("{}\nremove {}, which is then made again from the episodes", error.what(),
         folder.string());
  }
  if (!source.system.empty())
    compare_observations(source.path, columns(), given_system(source).columns);
}

DataSet::~DataSet() = default;

const Columns& DataSet::columns() const { return impl_->system.columns; }
const std::string& DataSet::system() const { return impl_->system.text; }
const Places& DataSet::missing_labels() const { return impl_->missing_labels; }
std::string DataSet::fingerprint() const { return impl_->fingerprint; }
std::size_t DataSet::windows() const { return impl_->first_windows.back(); }
std::span<const std::size_t> DataSet::episode_starts() const { return impl_->first_windows; }

Statistics DataSet::statistics(std::string_view scaler) const {
  const auto found = impl_->scalers.find(scaler);
  return found == impl_->scalers.end() ? Statistics() : found->second;
}

void DataSet::read(std::size_t window, const Window& rows) const {
  const Impl& data = *impl_;
  if (window >= windows())
    fail("{}: has {} windows, and no number {}", data.folder.string(), windows(), window);
  const auto episode = static_cast<std::size_t>(
      std::ranges::upper_bound(data.first_windows, window) - data.first_windows.begin() - 1);
  const std::size_t start = data.first_rows[episode] + window - data.first_windows[episode];
  const std::size_t now = start + data.history;
  data.read(proprio, start, data.history + data.horizon + 1, rows.proprio);
  data.read(extero, now, data.horizon + 1, rows.extero);
  data.read(actions, start, data.history + data.horizon, rows.actions);
  data.read(commands, now, data.horizon + 1, rows.commands);
  data.read(rewards, now, data.horizon, rows.rewards);
  data.read(values, now + 1, data.horizon, rows.values);
  data.read(expert_flags, now, data.horizon, rows.expert_flags);
}

}  // namespace motoric::data
