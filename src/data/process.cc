#include "data/process.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "checkpoint/integrity/hash.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/draft.h"
#include "checkpoint/io/input_file.h"
#include "checkpoint/orbax/folder.h"
#include "core/error.h"
#include "core/file.h"
#include "core/json.h"
#include "core/progress.h"
#include "core/text.h"
#include "data/episode_reader.h"

namespace motoric::data {
namespace {

namespace fs = std::filesystem;
using Source = DataSet::Source;

/// What SimDist puts before a robot's episode as it merges them.
constexpr std::size_t robot_copies = 25;
constexpr std::size_t max_depth = 8;
constexpr std::size_t named_in_a_note = 3;

bool is_processed(const fs::path& folder) {
  return is_there(folder / starts_file) || is_there(folder / scalers_file);
}

std::string window_suffix(const Source& source) {
  return fmt::format("_H-{}_T-{}", source.history, source.horizon);
}

/// What lies at or below a path.
struct Found {
  void search(const fs::path& path, std::size_t depth) {
    if (!orbax::is_folder(path)) {
      const std::string ending = lower_case(path.extension().string());
      if (depth == 0 || ending == ".hdf5" || ending == ".h5") raw.push_back(path);
      return;
    }
    if (is_processed(path)) return processed.push_back(path);
    std::error_code ignored;
    if (!visited.insert(fs::canonical(path, ignored)).second) return;
    if (depth > max_depth) {
      fail("{}: lies more than {} folders deep; give a folder nearer to the episodes",
           path.string(), max_depth);
    }
    for (const std::string& name : orbax::list_folder(path)) {
      if (name.starts_with('.') || orbax::is_unfinished(name)) continue;
      if (name == "raw" && is_there(path / "raw_data.hdf5")) {
        print_note(fmt::format("{}: is left out, since raw_data.hdf5 is merged from it",
                               (path / name).string()));
        continue;
      }
      search(path / name, depth + 1);
    }
  }

  std::vector<fs::path> raw;
  std::vector<fs::path> processed;
  std::set<fs::path> visited;
};

Found search_from(const fs::path& path) {
  if (!is_there(path)) fail("{}: there is no such file or folder; check the path", path.string());
  Found found;
  found.search(path, 0);
  return found;
}

/// The file's own; or system.yaml beside it, or beside the raw/<date>/ that it is in; or the given.
System find_system(const fs::path& path, const Source& source) {
  const EpisodeFile file(path);
  if (std::optional<System> own = file.own_system()) return *std::move(own);
  const fs::path folder = fs::absolute(path).parent_path();
  std::vector places{folder};
  for (const fs::path& above : {folder, folder.parent_path()}) {
    if (above.filename() == "raw") places.push_back(above.parent_path());
  }
  for (const fs::path& place : places) {
    if (const fs::path beside = place / system_file; is_there(beside))
      return parse_system(read_text_file(beside, max_system_bytes), beside.string());
  }
  if (!source.system.empty()) return given_system(source);
  if (std::optional<System> evident = file.evident_system()) return *std::move(evident);
  fail("{}: nothing names and orders its observations; put a {} beside it, or give 'system'",
       path.string(), system_file);
}

System common_system(const std::vector<fs::path>& files, const Source& source) {
  System first = find_system(files[0], source);
  for (const fs::path& file : std::span(files).subspan(1)) {
    const std::string own = describe(find_system(file, source).columns);
    if (own == describe(first.columns)) continue;
    fail("{}: its columns are ({}), but those of {} are ({}); keep each robot's episodes apart",
         file.string(), own, files[0].string(), describe(first.columns));
  }
  return first;
}

std::string digest(const std::vector<fs::path>& files, const System& system) {
  std::uint64_t total = 0;
  for (const fs::path& path : files) total += InputFile(path).size();
  ProgressBar progress("reading episodes", total);
  integrity::Hasher hasher;
  hasher.add(std::as_bytes(std::span(system.text)));
  std::vector<std::byte> buffer(1 << 20);
  for (const fs::path& path : files) {
    const InputFile file(path);
    for (std::uint64_t done = 0, size = file.size(); done < size; done += buffer.size()) {
      const auto piece =
          std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), size - done));
      file.read_at(done, piece);
      hasher.add(piece);
      progress.advance(piece.size());
    }
  }
  return fmt::format("{:016x}", hasher.result());
}

/// The rows that an episode becomes.
struct Extent {
  std::size_t leading = 0;
  std::size_t own = 0;
  std::size_t trailing = 0;
  std::size_t least_own = 1;  ///< for it to be kept

  std::size_t rows() const { return leading + own + trailing; }
};

/// Which episodes are kept, from their shapes alone.
class Plan {
 public:
  Plan(const std::vector<fs::path>& files, const Columns& columns, const Source& source)
      : source_(source) {
    for (const fs::path& path : files) add_file(EpisodeFile(path), columns);
    if (windows > 0) return;
    if (short_count == 0) fail("{}: holds no episodes; check the path", source.path.string());
    fail(
        "{}: no episode is long enough for a window of {} steps of history and {} of future: {}; "
        "record longer ones, or shorten the window",
        source.path.string(), source.history, source.horizon, list_short());
  }

  /// A window starts at 5 … n − H − T − 6.
  std::size_t windows_in(const Extent& extent) const {
    return extent.rows() - std::min(extent.rows(), least_rows());
  }
  bool keeps(const Extent& extent) const {
    return extent.own >= extent.least_own && extent.rows() >= least_rows();
  }

  std::string note() const {
    if (short_count == 0) return "";
    return fmt::format("{} of {} episodes are too short for a window, and are left out: {}",
                       format_count(short_count), format_count(extents.size()), list_short());
  }

  std::vector<Extent> extents;  ///< of all the episodes, in order
  std::size_t rows = 0;
  std::size_t windows = 0;
  std::size_t short_count = 0;
  Json missing = Json::object();  ///< by a label's name: the first episode that lacks it

 private:
  std::size_t least_rows() const { return source_.history + source_.horizon + 2 * margin; }

  Extent extent_of(const EpisodeFile& file, std::size_t index, std::size_t own) const {
    // The copies alone would fill a short window, so one future at least must be real.
    if (file.is_from_robot())
      return {.leading = robot_copies, .own = own, .least_own = source_.horizon + 1};
    Extent extent{.own = own};
    // The first window's t is then row 0, and the last one's t + T the last row.
    if (file.is_marked(index, attribute::pad)) extent = {source_.history + margin, own, margin};
    // The last window's t is then the step that fell, so a fall is met at each place of a plan.
    if (file.is_marked(index, attribute::fell)) extent.trailing = source_.horizon + margin - 1;
    return extent;
  }

  void add_file(const EpisodeFile& file, const Columns& columns) {
    std::optional<Episode> first;
    for (std::size_t index = 0; index < file.size(); ++index) {
      Episode episode = file.episode(index, columns);
      const Extent& extent = extents.emplace_back(extent_of(file, index, episode.rows()));
      if (!keeps(extent) || windows_in(extent) == 0) add_short(episode, extent);
      if (!keeps(extent)) continue;
      rows += extent.rows();
      windows += windows_in(extent);
      compare_labels(episode, first ? *first : episode);
      if (!first) first = std::move(episode);
    }
  }

  void compare_labels(const Episode& episode, const Episode& first) {
    for (std::size_t signal = rewards; signal < signal_count; ++signal) {
      if (!episode.has(signal)) missing.emplace(signal_names[signal].raw, episode.place());
      if (episode.has(signal) == first.has(signal)) continue;
      fail(
          "{}: the column '{}' is missing, though {} has it; give it to all of a file's episodes, "
          "or to none",
          (first.has(signal) ? episode : first).place(), signal_names[signal].raw,
          (first.has(signal) ? first : episode).place());
    }
  }

  void add_short(const Episode& episode, const Extent& extent) {
    if (++short_count > named_in_a_note) return;
    const std::size_t added = std::min(extent.leading + extent.trailing, least_rows());
    short_ones_.push_back(fmt::format("{} has {} steps and needs {}", episode.place(), extent.own,
                                      std::max(extent.least_own, least_rows() + 1 - added)));
  }

  std::string list_short() const {
    return join(short_ones_) + (short_count > named_in_a_note ? ", and so on" : "");
  }

  const Source& source_;
  std::vector<std::string> short_ones_;
};

/// Sums about the first row, so that a large mean costs the variance no digits.
class Moments {
 public:
  explicit Moments(std::size_t width) : sums_(width), squares_(width) {}

  void add(std::span<const float> rows) {
    const std::size_t width = sums_.size();
    if (count_ == 0) origin_.assign(rows.data(), rows.data() + width);
    for (; !rows.empty(); rows = rows.subspan(width), ++count_) {
      for (std::size_t i = 0; i < width; ++i) {
        const double offset = rows[i] - origin_[i];
        sums_[i] += offset;
        squares_[i] += offset * offset;
      }
    }
  }

  /// The mean, and √max(population variance, 1e-8).
  Json scaler() const {
    Json scaler{{"mean", Json::array()}, {"std", Json::array()}};
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      const double mean = sums_[i] / static_cast<double>(count_);
      const double variance = squares_[i] / static_cast<double>(count_) - mean * mean;
      scaler["mean"].push_back(origin_[i] + mean);
      scaler["std"].push_back(std::sqrt(std::max(variance, 1e-8)));
    }
    return scaler;
  }

 private:
  std::vector<double> origin_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::size_t count_ = 0;
};

/// The files of a processed folder, as they fill.
class Output {
 public:
  Output(const Draft& draft, const Columns& columns, const Plan& plan)
      : draft_(draft), block_(rows_per_block(columns)) {
    ensure_folder(draft.path());
    const auto widths = widths_of(columns);
    for (std::size_t signal = 0; signal < signal_count; ++signal) {
      if (widths[signal] == 0) continue;
      const Shape shape = is_label(signal) ? Shape{plan.rows} : Shape{plan.rows, widths[signal]};
      const hdf5::Type type = signal == expert_flags ? hdf5::Type::flag : hdf5::Type::float32;
      hdf5::Group& file = create(fmt::format("{}.hdf5", signal_names[signal].processed));
      columns_.push_back({signal, file.add_table("data", type, shape), Moments(widths[signal])});
    }
    starts_ = create(starts_file).add_table("data", hdf5::Type::int64, {plan.windows});
    if (!columns.cameras.empty()) create(images_file);
    for (const std::string& name : columns.cameras)
      cameras_.push_back(files_.back().add_table(name, hdf5::Type::blob, {plan.rows}));
  }

  void add(const Episode& episode, const Extent& extent, std::size_t windows) {
    for (std::size_t done = 0; done < windows; done += block_) {
      std::vector<std::int64_t> starts(std::min(block_, windows - done));
      std::iota(starts.begin(), starts.end(), static_cast<std::int64_t>(rows_ + margin + done));
      starts_->append(starts);
    }
    if (extent.leading > 0) append(before_start(episode, extent.leading));
    for (std::size_t done = 0; done < extent.own; done += block_)
      append(episode.read(done, std::min(block_, extent.own - done)));
    if (extent.trailing > 0) append(after_end(episode, extent.trailing));
  }

  /// Gives the scalers.
  Json close() {
    Json scalers = Json::object();
    for (const Column& column : columns_) {
      if (const char* name = signal_names[column.signal].scaler)
        scalers[name] = column.moments.scaler();
    }
    columns_.clear();
    cameras_.clear();
    starts_.reset();
    for (hdf5::Group& file : files_) file.close();
    return scalers;
  }

  std::size_t expert_rows() const { return expert_rows_; }

 private:
  struct Column {
    std::size_t signal;
    hdf5::Table table;
    Moments moments;
  };

  hdf5::Group& create(const std::string& name) {
    return files_.emplace_back(hdf5::Group::create(draft_.path() / name, draft_.target() / name));
  }

  static Rows copies(const Episode& episode, std::size_t row, std::size_t count) {
    Rows rows = episode.read(row, 1);
    rows.count = count;
    for (std::vector<float>& numbers : rows.numbers) {
      const std::size_t width = numbers.size();
      numbers.resize(count * width);
      for (std::size_t i = width; i < numbers.size(); ++i) numbers[i] = numbers[i - width];
    }
    for (std::vector<std::string>& frames : rows.frames)
      frames.resize(count, std::string(frames[0]));
    return rows;
  }

  /// The history that a controller makes up at a reset.
  static Rows before_start(const Episode& episode, std::size_t count) {
    Rows rows = copies(episode, 0, count);
    for (const Signal signal : {actions, commands, expert_flags})
      std::ranges::fill(rows.numbers[signal], 0.0F);
    return rows;
  }

  /// The last state stays, whatever is done. The episode's actions are played backwards, since a
  /// run of equal ones would give the end away.
  static Rows after_end(const Episode& episode, std::size_t count) {
    Rows rows = copies(episode, episode.rows() - 1, count);
    const std::size_t known = std::min(count, episode.rows());
    const std::vector<float> taken = episode.read(episode.rows() - known, known).numbers[actions];
    const std::size_t width = taken.size() / known;
    for (std::size_t row = 0; row < count; ++row) {
      std::copy_n(&taken[(known - 1 - (row + 1) % known) * width], width,
                  &rows.numbers[actions][row * width]);
    }
    return rows;
  }

  void append(const Rows& rows) {
    for (Column& column : columns_) {
      column.table.append(rows.numbers[column.signal]);
      column.moments.add(rows.numbers[column.signal]);
    }
    for (std::size_t i = 0; i < cameras_.size(); ++i) cameras_[i].append(rows.frames[i]);
    rows_ += rows.count;
    expert_rows_ += rows.count - std::ranges::count(rows.numbers[expert_flags], 0.0F);
  }

  const Draft& draft_;
  std::size_t block_;
  std::vector<hdf5::Group> files_;
  std::vector<Column> columns_;
  std::vector<hdf5::Table> cameras_;
  std::optional<hdf5::Table> starts_;
  std::size_t rows_ = 0;
  std::size_t expert_rows_ = 0;
};

void process(const std::vector<fs::path>& files, const System& system, const Source& source,
             Json origin, const fs::path& folder) {
  const Plan plan(files, system.columns, source);
  Draft draft(folder);
  Output output(draft, system.columns, plan);
  const auto widths = widths_of(system.columns);
  const std::size_t row_bytes = sizeof(float) * std::reduce(widths.begin(), widths.end());
  ProgressBar progress("processing episodes", plan.rows * row_bytes);
  auto extent = plan.extents.begin();
  for (const fs::path& path : files) {
    const EpisodeFile file(path);
    for (std::size_t index = 0; index < file.size(); ++index, ++extent) {
      const Episode episode = file.episode(index, system.columns);
      if (extent == plan.extents.end() || episode.rows() != extent->own)
        fail("{}: changed while it was read; wait for whatever is writing it", path.string());
      if (!plan.keeps(*extent)) continue;
      output.add(episode, *extent, plan.windows_in(*extent));
      progress.advance(extent->rows() * row_bytes);
    }
  }

  const auto write_json = [&](const char* name, const Json& json) {
    write_new_file(draft.path() / name,
                   json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
  };
  write_json(scalers_file, output.close());
  write_json("dataset_metrics.json", {{"episodes", plan.extents.size() - plan.short_count},
                                      {"short_episodes", plan.short_count},
                                      {"rows", plan.rows},
                                      {"expert_rows", output.expert_rows()},
                                      {"windows", plan.windows}});
  origin.update({{"missing", plan.missing}, {"note", plan.note()}});
  write_json(origin_file, origin);
  write_new_file(draft.path() / system_file, system.text);
  draft.commit(true);
}

/// Whether the folder was made from this origin. Throws if it is not ours to replace.
bool is_current(const fs::path& folder, const Json& origin) {
  if (!is_there(folder)) return false;
  if (!is_there(folder / origin_file)) {
    fail("{}: was not made by motoric, and is left as it is; give it as the data, or move it",
         folder.string());
  }
  const Json then = Json::parse(read_file(folder / origin_file, max_system_bytes), nullptr, false);
  return std::ranges::all_of(origin.items(), [&](const auto& item) {
    return then.contains(item.key()) && then[item.key()] == item.value();
  });
}

fs::path choose_processed(const std::vector<fs::path>& folders, const Source& source) {
  if (folders.empty()) {
    fail("{}: has no .hdf5 or .h5 file below it; give episodes, or a processed folder",
         source.path.string());
  }
  std::vector<fs::path> fitting = folders;
  std::erase_if(fitting, [&](const fs::path& folder) {
    return folders.size() > 1 && !folder.native().ends_with(window_suffix(source));
  });
  if (fitting.size() == 1) return fitting[0];
  fail("{}: holds the processed folders {}; give one of them", source.path.string(),
       join(std::vector<std::string>(folders.begin(), folders.end())));
}

}  // namespace

System given_system(const Source& source) {
  return parse_system(source.system, "the configuration's 'system'");
}

RawFiles find_raw_files(const fs::path& path) {
  const Found found = search_from(path);
  if (found.raw.empty()) fail("{}: holds no .hdf5 file of episodes; check the path", path.string());
  const System system = common_system(found.raw, {path});
  return {found.raw, system, digest(found.raw, system)};
}

Processed find_or_process(const Source& source) {
  const Found found = search_from(source.path);
  if (found.raw.empty()) return {choose_processed(found.processed, source), false};

  const System system = common_system(found.raw, source);
  const fs::path folder =
      source.work_folder / ("processed_data_" + system.name + window_suffix(source));
  const Json origin{{"version", origin_version},
                    {"source", digest(found.raw, system)},
                    {"history", source.history},
                    {"horizon", source.horizon}};
  if (!is_current(folder, origin)) process(found.raw, system, source, origin, folder);
  return {folder, true};
}

}  // namespace motoric::data
