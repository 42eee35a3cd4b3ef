#pragma once

#include "sim/myo/clip.h"

namespace motoric::sim::myo {

/// All the clips of a file, or of a folder and those below it, with a frame for each control step.
class Clips {
 public:
  Clips(const std::filesystem::path& path, const Body& body, double control_period);

  std::size_t size() const { return clips_.size(); }
  /// In the order of their files' paths.
  const Clip& operator[](std::size_t index) const { return clips_[index]; }
  std::size_t frames() const;
  /// Of the motions as their files give them, whatever those are called.
  const std::string& digest() const { return digest_; }

 private:
  std::vector<Clip> clips_;
  std::string digest_;
};

}  // namespace motoric::sim::myo
