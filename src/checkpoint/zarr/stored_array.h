#pragma once

#include <memory>
#include <string>
#include <vector>

#include "checkpoint/array_source.h"
#include "checkpoint/store/store.h"
#include "checkpoint/zarr/chunk.h"

namespace motoric::zarr {

/// An array whose chunks are under the keys `prefix + chunk key` of a store.
class StoredArray final : public ArraySource {
 public:
  /// Unless `may_omit_chunks`, an absent chunk is damage even where there is a fill value.
  StoredArray(std::shared_ptr<const Store> store, std::string prefix,
              std::shared_ptr<const Metadata> metadata, bool may_omit_chunks);

  const Metadata& metadata() const { return *metadata_; }

  void list_extents(PresenceCheck& check, std::string_view leaf) const override;
  Array read() const override;
  ByteStream stream() const override;

 private:
  /// Nothing if the chunk is absent and may be.
  std::optional<Extent> find_chunk(const Shape& position) const;
  /// Every chunk, checked as far as can be without decoding it.
  std::vector<Chunk> plan() const;

  std::shared_ptr<const Store> store_;
  std::string prefix_;
  std::shared_ptr<const Metadata> metadata_;
  bool fills_absent_chunks_;
};

}  // namespace motoric::zarr
