#include "checkpoint/zarr/weave.h"

#include <algorithm>
#include <queue>

#include "checkpoint/io/diagnosis.h"

namespace motoric::zarr {
namespace {

/// A chunk, as the runs of consecutive bytes that it has in the array.
class Strand {
 public:
  Strand(Chunk chunk, const Metadata& metadata)
      : chunk_(std::move(chunk)),
        metadata_(&metadata),
        runs_(chunk_.box.transposed(chunk_.box.array_order())),
        run_bytes_(item_size(metadata.dtype)) {
    Shape& counts = runs_.kept;
    while (!counts.empty() && runs_.strides[counts.size() - 1] == run_bytes_) {
      run_bytes_ *= counts.back();
      counts.pop_back();
    }
    size_ = element_count(counts) * run_bytes_;
  }

  bool has_ended() const { return done_ == size_; }

  /// Where in the array the next byte belongs.
  std::size_t offset() const {
    std::size_t offset = runs_.offset + done_ % run_bytes_;
    const Shape& counts = runs_.kept;
    for (std::size_t axis = counts.size(), run = done_ / run_bytes_; axis-- > 0;
         run /= counts[axis]) {
      offset += run % counts[axis] * runs_.strides[axis];
    }
    return offset;
  }

  /// Fills the front of `output`, up to the end of the present run. Returns how much that was.
  std::size_t read(std::span<std::byte> output) {
    output = output.first(std::min(output.size(), run_bytes_ - done_ % run_bytes_));
    if (chunk_.bytes) {
      parse_from(*chunk_.bytes->file(), [&] {
        if (!stream_) stream_ = stream_chunk(chunk_, metadata_->dtype);
        stream_(output);
      });
    } else {
      const std::vector<std::byte>& fill = *metadata_->fill_value;
      for (auto at = output.begin(); at != output.end();) at = std::ranges::copy(fill, at).out;
    }
    done_ += output.size();
    if (has_ended()) stream_ = nullptr;
    return output.size();
  }

 private:
  Chunk chunk_;
  const Metadata* metadata_;
  Box runs_;  ///< `kept` has only the axes along which runs repeat
  std::size_t run_bytes_;
  std::size_t size_ = 0;
  std::size_t done_ = 0;
  ByteStream stream_;
};

}  // namespace

ByteStream weave(std::vector<Chunk> chunks, const Metadata& metadata) {
  using Turn = std::pair<std::size_t, std::size_t>;  // an offset, and the strand that has it
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  std::vector<Strand> strands;
  strands.reserve(chunks.size());
  for (Chunk& chunk : chunks) {
    strands.emplace_back(std::move(chunk), metadata);
    turns.emplace(strands.back().offset(), strands.size() - 1);
  }
  return [turns = std::move(turns),
          strands = std::move(strands)](std::span<std::byte> output) mutable {
    while (!output.empty()) {
      const std::size_t index = turns.top().second;
      turns.pop();
      output = output.subspan(strands[index].read(output));
      if (!strands[index].has_ended()) turns.emplace(strands[index].offset(), index);
    }
  };
}

}  // namespace motoric::zarr
