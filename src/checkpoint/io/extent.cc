#include "checkpoint/io/extent.h"

#include <algorithm>
#include <cassert>
#include <limits>
#include <utility>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/input_file.h"

namespace motoric {
namespace {

/// Small enough to stay in the cache between the read and the decoder.
constexpr std::size_t block_bytes = std::size_t{256} << 10U;

bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t whole) {
  return offset <= whole && size <= whole - offset;
}

}  // namespace

Extent::Extent(SharedPath file, std::uint64_t offset, std::uint64_t size)
    : file_(std::move(file)), offset_(offset), size_(size) {
  if (!fits(offset, size, std::numeric_limits<std::int64_t>::max())) {
    malformed("it points to {} bytes at offset {}, which no file can hold", size, offset);
  }
}

Extent Extent::in_memory(SharedPath origin, std::string bytes) {
  Extent extent(std::move(origin), 0, bytes.size());
  extent.memory_ = std::make_shared<const std::string>(std::move(bytes));
  return extent;
}

Extent Extent::whole_file(const std::filesystem::path& file) {
  return {std::make_shared<const std::filesystem::path>(file), 0, InputFile(file).size()};
}

void Extent::require_present() const {
  if (!memory_) require_file(*file_, needed_file_size());
}

Extent Extent::slice(std::uint64_t offset, std::uint64_t size) const {
  if (!fits(offset, size, size_)) {
    malformed("it points to {} bytes at offset {} of a value of {} bytes", size, offset, size_);
  }
  Extent part = *this;
  part.offset_ += offset;
  part.size_ = size;
  return part;
}

std::string Extent::read(std::size_t max_bytes) const {
  if (size_ > max_bytes) malformed("it has {} bytes where the limit is {}", size_, max_bytes);
  if (memory_) return memory_->substr(offset_, size_);
  const InputFile input(*file_, needed_file_size());
  std::string bytes(size_, '\0');
  input.read_at(offset_, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void Extent::read_into(std::span<std::byte> output) const {
  assert(output.size() == size_);
  if (memory_) {
    std::ranges::copy(std::as_bytes(std::span(*memory_)).subspan(offset_, size_), output.begin());
  } else {
    InputFile(*file_, needed_file_size()).read_at(offset_, output);
  }
}

void Extent::decompress_into(Compression compression, std::span<std::byte> output) const {
  motoric::decompress_into(compression, blocks(), output);
}

NextBlock Extent::blocks() const {
  return [extent = *this, done = std::uint64_t{0}, block = std::string()]() mutable {
    block.resize(std::min(extent.size_ - done, block_bytes));
    if (!block.empty()) {
      extent.slice(done, block.size()).read_into(std::as_writable_bytes(std::span(block)));
    }
    done += block.size();
    return std::string_view(block);
  };
}

}  // namespace motoric
