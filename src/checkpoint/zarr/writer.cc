#include "checkpoint/zarr/writer.h"

#include <zstd.h>

#include <algorithm>
#include <new>

#include "checkpoint/numpy/typestr.h"
#include "checkpoint/zarr/metadata.h"

namespace motoric::zarr {
namespace {

/// A negative level finds repeats, such as an empty replay buffer, but codes no entropy. On trained
/// weights that would save 7% of the size, and take most of the time to save and to load them.
constexpr int zstd_level = -1;

std::string encode_metadata(const Leaf& leaf) {
  return fmt::format(
      R"({{"chunks":{},"compressor":{{"id":"zstd","level":1}},"dimension_separator":".",)"
      R"("dtype":"{}","fill_value":null,"filters":null,"order":"C","shape":{},"zarr_format":2}})",
      format_shape(single_chunk(leaf.shape)),
      format_typestr(leaf.dtype).value_or(std::string(dtype_name(leaf.dtype))),
      format_shape(leaf.shape));
}

std::size_t checked(std::size_t status) {
  if (ZSTD_isError(status) != 0) fail("zstd cannot compress: {}", ZSTD_getErrorName(status));
  return status;
}

}  // namespace

Shape single_chunk(Shape shape) {
  std::ranges::replace(shape, std::size_t{0}, std::size_t{1});
  return shape;
}

Writer::Writer(ocdbt::Writer& store)
    : store_(store), context_(ZSTD_createCCtx(), ZSTD_freeCCtx), block_(ZSTD_CStreamOutSize(), 0) {
  if (!context_) throw std::bad_alloc();
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, zstd_level));
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1));
}

integrity::Hash Writer::write(const OutputLeaf& array) {
  const Leaf& leaf = array.leaf;
  const std::string prefix = key_prefix(join_path(leaf.path, '.'));
  store_.start(prefix + std::string(v2_metadata_key));
  store_.append(encode_metadata(leaf));

  integrity::Hasher hasher;
  std::size_t left = leaf.byte_size();
  if (left == 0) return hasher.result();
  store_.start(prefix + Metadata{}.chunk_key(Shape(leaf.shape.size(), 0)));
  checked(ZSTD_CCtx_setPledgedSrcSize(context_.get(), left));
  for (ArrayStream stream = array.stream(); left > 0;) {
    const std::span<const std::byte> piece = stream.next();
    left -= piece.size();
    hasher.add(piece);
    compress(piece, left == 0);
  }
  return hasher.result();
}

void Writer::compress(std::span<const std::byte> piece, bool is_last) {
  ZSTD_inBuffer input{piece.data(), piece.size(), 0};
  for (bool is_done = false; !is_done;) {
    ZSTD_outBuffer output{block_.data(), block_.size(), 0};
    const std::size_t pending = checked(ZSTD_compressStream2(
        context_.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_continue));
    store_.append({block_.data(), output.pos});
    is_done = is_last ? pending == 0 : input.pos == input.size;
  }
}

}  // namespace motoric::zarr
