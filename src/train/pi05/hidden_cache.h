#pragma once

#include <filesystem>
#include <span>
#include <unordered_map>

namespace motoric::train::pi05 {

/// The hidden states of frames, in a file that has no name and goes when this does.
class HiddenCache {
 public:
  /// `size` counts a frame's floats.
  HiddenCache(const std::filesystem::path& folder, std::size_t size);
  HiddenCache(const HiddenCache&) = delete;
  HiddenCache& operator=(const HiddenCache&) = delete;
  ~HiddenCache();

  /// Makes a place for a frame, and says whether it had none.
  bool reserve(std::size_t frame) { return places_.emplace(frame, places_.size()).second; }
  void clear() { places_.clear(); }

  // Threads may call these at once.
  void write(std::size_t frame, std::span<const float> values) const;
  void read(std::size_t frame, std::span<float> values) const;

 private:
  [[noreturn]] void fail_to_keep() const;

  std::filesystem::path folder_;
  std::size_t bytes_;
  int descriptor_;
  std::unordered_map<std::size_t, std::size_t> places_;
};

}  // namespace motoric::train::pi05
