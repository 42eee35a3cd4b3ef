#pragma once

#include <vector>

#include "checkpoint/array_source.h"

namespace motoric {

/// Elements that are stored just as an Array holds them, in one or more parts.
class PlainArray final : public ArraySource {
 public:
  PlainArray(const Leaf& leaf, std::vector<Extent> parts)
      : dtype_(leaf.dtype), shape_(leaf.shape), parts_(std::move(parts)) {}

  void list_extents(PresenceCheck& check, std::string_view leaf) const override;
  Array read() const override;
  ByteStream stream() const override;

 private:
  DType dtype_;
  Shape shape_;
  std::vector<Extent> parts_;
};

}  // namespace motoric
