#pragma once

#include <memory>
#include <string>

#include "checkpoint/integrity/hash.h"
#include "checkpoint/ocdbt/writer.h"
#include "checkpoint/output_tree.h"

struct ZSTD_CCtx_s;

namespace motoric::zarr {

/// An array's own shape, but for axes of size 0, which no chunk may have.
Shape single_chunk(Shape shape);

/// Stores arrays in zarr 2, each as one zstd frame. The frame has a checksum, so that Orbax too
/// notices damage.
class Writer {
 public:
  explicit Writer(ocdbt::Writer& store);

  /// Returns the hash of the elements.
  integrity::Hash write(const OutputLeaf& array);

 private:
  void compress(std::span<const std::byte> piece, bool is_last);

  ocdbt::Writer& store_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string block_;
};

}  // namespace motoric::zarr
