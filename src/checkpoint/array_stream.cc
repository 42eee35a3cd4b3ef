#include "checkpoint/array_stream.h"

#include <algorithm>

namespace motoric {

ByteStream stream_of(std::shared_ptr<const Array> array) {
  return [array = std::move(array), done = std::size_t{0}](std::span<std::byte> output) mutable {
    std::ranges::copy(array->bytes().subspan(done, output.size()), output.begin());
    done += output.size();
  };
}

ArrayStream::ArrayStream(const Leaf& leaf, ByteStream bytes)
    : bytes_(std::move(bytes)),
      left_(leaf.byte_size()),
      buffer_(leaf.dtype, {std::min(element_count(leaf.shape), piece_elements)}) {}

std::span<const std::byte> ArrayStream::next() {
  const std::span piece = buffer_.bytes().first(std::min(left_, buffer_.bytes().size()));
  if (!piece.empty()) bytes_(piece);
  left_ -= piece.size();
  return piece;
}

}  // namespace motoric
