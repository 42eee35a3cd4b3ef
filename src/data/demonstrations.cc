#include "data/demonstrations.h"

#include <algorithm>

#include "core/error.h"
#include "core/machine.h"
#include "core/text.h"
#include "data/episode_reader.h"
#include "data/jpeg.h"
#include "data/process.h"

namespace motoric::data {
namespace {

/// Adds the rows to an episode, whose runs are as yet only flags. Gives the bytes that they take.
std::size_t append_rows(Demonstration& episode, Rows rows, bool has_flags) {
  std::size_t bytes = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    for (const Signal signal : {proprio, commands}) {
      const std::size_t width = rows.numbers[signal].size() / rows.count;
      const auto own = std::span(rows.numbers[signal]).subspan(row * width, width);
      episode.states.insert(episode.states.end(), own.begin(), own.end());
    }
    episode.expert_runs.push_back(!has_flags || rows.numbers[expert_flags][row] != 0 ? 1 : 0);
  }
  std::ranges::copy(rows.numbers[actions], std::back_inserter(episode.actions));
  for (const std::vector<float>& numbers : rows.numbers) bytes += numbers.size() * sizeof(float);
  episode.frames.resize(rows.frames.size());
  for (std::size_t camera = 0; camera < rows.frames.size(); ++camera) {
    for (std::string& frame : rows.frames[camera]) {
      bytes += frame.size();
      episode.frames[camera].push_back(std::move(frame));
    }
  }
  return bytes;
}

}  // namespace

Demonstrations::Demonstrations(const std::filesystem::path& its_path) : path(its_path) {
  const RawFiles files = find_raw_files(path);
  columns = files.system.columns;
  digest = files.digest;
  if (columns.images.empty()) {
    fail("{}: its columns are ({}), with no camera; give episodes that have colour images",
         path.string(), describe(columns));
  }

  const std::size_t room = installed_memory() / 2;
  const std::size_t block = rows_per_block(columns);
  std::size_t bytes = 0;
  for (const std::filesystem::path& name : files.paths) {
    const EpisodeFile file(name);
    for (std::size_t index = 0; index < file.size(); ++index) {
      const Episode stored = file.episode(index, columns);
      if (stored.rows() == 0) continue;
      Demonstration& episode =
          episodes.emplace_back(Demonstration{stored.place(), stored.prompt()});
      for (std::size_t first = 0; first < stored.rows(); first += block) {
        bytes += append_rows(episode, stored.read(first, std::min(block, stored.rows() - first)),
                             stored.has(expert_flags));
        if (bytes <= room) continue;
        fail("{}: these episodes take over {}, which is half of this machine's memory; give fewer",
             path.string(), format_bytes(room));
      }
      std::vector<std::uint32_t>& runs = episode.expert_runs;
      for (std::size_t row = runs.size() - 1; row-- > 0;) runs[row] *= 1 + runs[row + 1];
    }
  }
}

Array Demonstrations::image(const Demonstration& episode, std::size_t camera,
                            std::size_t row) const {
  Array pixels(DType::uint8, {columns.images[1], columns.images[2], 3});
  if (!decode_jpeg(episode.frames[camera][row], columns.images[1], columns.images[2],
                   {reinterpret_cast<std::uint8_t*>(pixels.bytes().data()), pixels.size()}))
    fail("{}: frame {} is a damaged JPEG; write it again", episode.place, row);
  return pixels;
}

}  // namespace motoric::data
