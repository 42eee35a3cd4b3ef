#include "data/episode_writer.h"

#include <algorithm>
#include <map>

#include "checkpoint/io/draft.h"
#include "core/error.h"
#include "data/hdf5.h"

namespace motoric::data {
namespace {

/// Isaac Lab's counts of rows.
constexpr const char* episode_rows = "num_samples";
constexpr const char* file_rows = "total";

}  // namespace

struct EpisodeWriter::Impl {
  Impl(const std::filesystem::path& path, System its_system, bool is_padded)
      : system(std::move(its_system)),
        pads(is_padded),
        draft(path),
        file(hdf5::Group::create(draft.path(), path)),
        episodes(file.add_group("data")) {
    file.set(attribute::version, attribute::current_version);
    file.set(attribute::system, system.text);
  }

  std::string next_name() { return fmt::format("demo_{}", episode_count++); }

  /// An episode that ends within one block is stored plainly, and a longer one in chunks.
  hdf5::Table& table(const std::string& name, hdf5::Type type, Shape shape, bool grows) {
    shape.insert(shape.begin(), held.count);
    if (!tables.contains(name)) tables.emplace(name, episode->add_table(name, type, shape, grows));
    return tables.at(name);
  }

  void write_observations(const std::vector<Columns::Signal>& parts, std::span<const float> joined,
                          bool grows) {
    std::size_t first = 0;
    for (const Columns::Signal& part : parts) {
      const std::size_t width = element_count(part.shape);
      std::vector<float> own(held.count * width);
      for (std::size_t row = 0; row < held.count; ++row)
        std::copy_n(&joined[row * (joined.size() / held.count) + first], width, &own[row * width]);
      table("obs/" + part.name, hdf5::Type::float32, {width}, grows).append(own);
      first += width;
    }
  }

  void write_held(bool grows) {
    if (held.count == 0) return;
    if (!episode) episode.emplace(episodes->add_group(next_name())).add_group("obs");
    const Columns& columns = system.columns;
    write_observations(columns.proprio, held.numbers[proprio], grows);
    write_observations(columns.extero, held.numbers[extero], grows);
    for (std::size_t i = 0; i < columns.cameras.size(); ++i)
      table("obs/" + columns.cameras[i], hdf5::Type::blob, {}, grows).append(held.frames[i]);
    for (std::size_t signal = actions; signal < signal_count; ++signal) {
      if (held.numbers[signal].empty()) continue;
      table(signal_names[signal].raw,
            signal == expert_flags ? hdf5::Type::flag : hdf5::Type::float32,
            is_label(signal) ? Shape() : Shape{widths_of(columns)[signal]}, grows)
          .append(held.numbers[signal]);
    }
    written += static_cast<std::int64_t>(std::exchange(held, {}).count);
  }

  System system;
  bool pads;
  Draft draft;
  hdf5::Group file;
  std::optional<hdf5::Group> episodes;
  std::size_t episode_count = 0;
  std::int64_t total = 0;

  // Of the present episode.
  std::optional<hdf5::Group> episode;
  std::map<std::string, hdf5::Table> tables;
  std::int64_t written = 0;
  Rows held;
};

EpisodeWriter::EpisodeWriter(const std::filesystem::path& path, System system, bool pads) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored))
    fail("{}: is a folder or a device; name a file to write", path.string());
  impl_ = std::make_unique<Impl>(path, std::move(system), pads);
}

EpisodeWriter::~EpisodeWriter() = default;

void EpisodeWriter::add(const Rows& rows) {
  Rows& held = impl_->held;
  const auto extend = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  held.count += rows.count;
  held.frames.resize(rows.frames.size());
  for (std::size_t i = 0; i < signal_count; ++i) extend(held.numbers[i], rows.numbers[i]);
  for (std::size_t i = 0; i < rows.frames.size(); ++i) extend(held.frames[i], rows.frames[i]);
  if (held.count >= rows_per_block(impl_->system.columns)) impl_->write_held(true);
}

void EpisodeWriter::end_episode(bool fell, const std::string& prompt) {
  impl_->write_held(false);
  std::optional<hdf5::Group>& episode = impl_->episode;
  if (!episode) return;
  episode->set(episode_rows, impl_->written);
  episode->set(attribute::pad, impl_->pads ? 1 : 0);
  episode->set(attribute::fell, fell ? 1 : 0);
  if (!prompt.empty()) episode->set(attribute::prompt, prompt);
  impl_->total += std::exchange(impl_->written, 0);
  impl_->tables.clear();
  episode.reset();
}

void EpisodeWriter::add_file(const std::filesystem::path& path) {
  const hdf5::Group others = hdf5::Group::open(path).group("data");
  for (const std::string& name : others.names())
    impl_->episodes->add_copy(impl_->next_name(), others.group(name));
  impl_->total += others.number(file_rows).value_or(0);
}

void EpisodeWriter::commit() {
  end_episode(false);
  impl_->episodes->set(file_rows, impl_->total);
  impl_->episodes.reset();
  impl_->file.close();
  impl_->draft.commit(true);
}

}  // namespace motoric::data
