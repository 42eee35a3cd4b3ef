#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace motoric::flight {

/// Items of any size, from one thread to one other, first in and first out. Neither ever waits.
class ByteQueue {
 public:
  explicit ByteQueue(std::size_t capacity) : bytes_(padded(capacity)) {}

  /// The writer fills this, and then calls `push`. It is null if there is no room.
  char* reserve(std::size_t size) noexcept {
    std::uint64_t start = pushed_.load(std::memory_order_relaxed);
    // An item that would run over the end begins anew at the front, after one of no size.
    const std::size_t until_end = bytes_.size() - start % bytes_.size();
    const std::size_t skipped = footprint(size) > until_end ? until_end : 0;
    reserved_ = start + skipped + footprint(size);
    if (reserved_ - popped_.load(std::memory_order_acquire) > bytes_.size()) return nullptr;
    if (skipped > 0) std::memset(at(start), 0, sizeof size);
    start += skipped;
    std::memcpy(at(start), &size, sizeof size);
    return at(start) + sizeof size;
  }
  void push() noexcept { pushed_.store(reserved_, std::memory_order_release); }

  /// The reader sees each item that is there now.
  template <class Visit>
  void drain(const Visit& visit) {
    const std::uint64_t end = pushed_.load(std::memory_order_acquire);
    for (std::uint64_t next = popped_; next < end;) {
      std::size_t size = 0;
      std::memcpy(&size, at(next), sizeof size);
      if (size > 0) visit(std::string_view(at(next) + sizeof size, size));
      next += size > 0 ? footprint(size) : bytes_.size() - next % bytes_.size();
      popped_.store(next, std::memory_order_release);
    }
  }

  bool is_half_full() const noexcept { return 2 * (pushed_ - popped_) > bytes_.size(); }

 private:
  static std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }
  static std::size_t footprint(std::size_t size) { return sizeof size + padded(size); }
  char* at(std::uint64_t count) { return &bytes_[count % bytes_.size()]; }

  std::vector<char> bytes_;
  std::uint64_t reserved_ = 0;
  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> popped_ = 0;
};

}  // namespace motoric::flight
