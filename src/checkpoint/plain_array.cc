#include "checkpoint/plain_array.h"

#include <algorithm>

#include "checkpoint/bytes/layout.h"

namespace motoric {

void PlainArray::list_extents(PresenceCheck& check, std::string_view leaf) const {
  for (const Extent& part : parts_) check.add(part, leaf);
}

Array PlainArray::read() const {
  Array array = allocate_array(dtype_, shape_);
  stream()(array.bytes());
  return array;
}

ByteStream PlainArray::stream() const {
  return [part = parts_.begin(), done = std::uint64_t{0}](std::span<std::byte> output) mutable {
    while (!output.empty()) {
      const std::size_t count = std::min(output.size(), part->size() - done);
      part->slice(done, count).read_into(output.first(count));
      output = output.subspan(count);
      done += count;
      if (done == part->size()) {
        ++part;
        done = 0;
      }
    }
  };
}

}  // namespace motoric
