#pragma once

#include <vector>

#include "sim/film/encoder.h"
#include "sim/scene.h"

namespace motoric::sim {

/// MuJoCo's renderer on Mesa's software OpenGL, which needs no display and no GPU. Mesa is loaded
/// only when the first renderer is made, since it brings LLVM with it and takes long to load.
class Renderer {
 public:
  /// The image has the size of the model's off-screen buffer. Throws if Mesa is not installed.
  explicit Renderer(const mjModel& model);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

  /// The rows from the top. They are valid until the next call.
  std::span<const Rgb> draw(mjvScene& picture);

 private:
  struct Destroy {
    void operator()(void* context) const;
  };

  mjrRect viewport_;
  std::vector<Rgb> pixels_;
  std::array<std::uint8_t, 4> window_{};  ///< OSMesa needs one, though MuJoCo draws off screen
  std::unique_ptr<void, Destroy> gl_;
  mjrContext context_{};
};

}  // namespace motoric::sim
