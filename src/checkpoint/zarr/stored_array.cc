#include "checkpoint/zarr/stored_array.h"

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/zarr/weave.h"

namespace motoric::zarr {

StoredArray::StoredArray(std::shared_ptr<const Store> store, std::string prefix,
                         std::shared_ptr<const Metadata> metadata, bool may_omit_chunks)
    : store_(std::move(store)),
      prefix_(std::move(prefix)),
      metadata_(std::move(metadata)),
      fills_absent_chunks_(may_omit_chunks && metadata_->fill_value) {}

std::optional<Extent> StoredArray::find_chunk(const Shape& position) const {
  const std::string key = prefix_ + metadata_->chunk_key(position);
  std::optional<Extent> bytes = store_->find(key);
  if (!bytes && !fills_absent_chunks_) throw Error(store_->explain_absent(key));
  return bytes;
}

void StoredArray::list_extents(PresenceCheck& check, std::string_view leaf) const {
  const Box whole = Box::whole(metadata_->shape, metadata_->dtype);
  whole.for_each_tile(metadata_->chunk_shape, [&](const Shape& position, const Box& /*tile*/) {
    if (check.is_full()) return;
    try {
      if (const auto bytes = find_chunk(position)) check.add(*bytes, leaf);
    } catch (const Error& error) {
      check.add_problem(error.what(), leaf);
    }
  });
}

std::vector<Chunk> StoredArray::plan() const {
  const DType dtype = metadata_->dtype;
  std::vector<Chunk> chunks;
  std::size_t filled_bytes = 0;
  const auto add = [&](Chunk chunk) {
    if (!chunk.bytes && !fills_absent_chunks_) malformed("a shard lacks one of its chunks");
    if (!chunk.bytes) filled_bytes += element_count(chunk.box.kept) * item_size(dtype);
    limits::filled_bytes.check(filled_bytes, "the size of its absent chunks");
    chunks.push_back(std::move(chunk));
    check_chunk_count(chunks.size());
  };
  const Box whole = Box::whole(metadata_->shape, dtype);
  whole.for_each_tile(metadata_->chunk_shape, [&](const Shape& position, Box tile) {
    if (const std::optional<Extent> bytes = find_chunk(position)) {
      bytes->require_present();
      parse_from(*bytes->file(), [&] { unpack(*bytes, metadata_->codecs, dtype, tile, add); });
    } else {
      add({.box = std::move(tile)});
    }
  });
  return chunks;
}

Array StoredArray::read() const {
  const std::vector<Chunk> chunks = plan();
  Array array = allocate_array(metadata_->dtype, metadata_->shape);
  for (const Chunk& chunk : chunks) {
    if (chunk.bytes) {
      parse_from(*chunk.bytes->file(), [&] { decode_chunk(chunk, array); });
    } else {
      const Box& box = chunk.box;
      copy_box(box.kept, item_size(array.dtype()), metadata_->fill_value->data(),
               Strides(box.kept.size(), 0), array.bytes().data() + box.offset, box.strides);
    }
  }
  return array;
}

ByteStream StoredArray::stream() const { return weave(plan(), *metadata_); }

}  // namespace motoric::zarr
