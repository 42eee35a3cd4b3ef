#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "core/file.h"

namespace motoric::sim {

using Rgb = std::array<std::uint8_t, 3>;

struct VideoFormat {
  int width;
  int height;
  double frame_seconds;
};

/// Writes frames to a file's draft. The caller commits the file after `finish`.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// Takes the rows from the top.
  virtual void add(std::span<const Rgb> frame) = 0;
  virtual void finish() = 0;
};

/// `file` must outlive the encoder.
std::unique_ptr<Encoder> make_gif_encoder(const OutputFile& file, const VideoFormat& format);
/// Starts ffmpeg, and throws if it is not installed.
std::unique_ptr<Encoder> make_mp4_encoder(const OutputFile& file, const VideoFormat& format);

}  // namespace motoric::sim
