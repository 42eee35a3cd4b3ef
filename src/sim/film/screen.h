#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "sim/scene.h"

namespace motoric::sim {

/// A window that MuJoCo draws in. GLFW is loaded only when the first is made, so that no other
/// command needs it, or X11's libraries.
class Screen {
 public:
  /// What the user did. An arrow, Escape and Backspace come as the keys that do the same.
  struct Input {
    std::string keys;              ///< capitals, digits and spaces
    std::array<double, 2> drag{};  ///< in pixels
    double scroll = 0;
    bool is_closed = false;
  };

  /// Throws if there is no GLFW, display or OpenGL.
  explicit Screen(const mjModel& model);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  /// Waits at most so long for input, and gives all since the last call.
  Input poll(double seconds);
  /// Each text has a column of labels, and one of values.
  void draw(mjvScene& picture, const std::array<std::string, 2>& top,
            const std::array<std::string, 2>& bottom);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric::sim
