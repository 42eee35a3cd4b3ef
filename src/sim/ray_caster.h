#pragma once

#include <bitset>
#include <span>

#include "sim/scene.h"

namespace motoric::sim {

/// What a picture is taken with.
struct View {
  int camera = 0;  ///< the scene's
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// Surfaces show between these depths, in metres along the optical axis.
  double near = 0.01;
  double far = 10;
  std::bitset<mjNGROUP> groups = 0b111;  ///< of geoms; these are what MuJoCo draws by default
};

/// Takes pictures of a scene by a ray through the centre of each pixel, so with no GL.
///
/// It goes geom by geom, and casts only the rays that pass through the picture of the geom's
/// bounding box. A picture depends on the model and on the scene's joints and mocap bodies alone.
class RayCaster {
 public:
  /// Why rays cannot take this picture, and the cure, as words that follow the camera's name.
  static std::optional<std::string> find_problem(const mjModel& model, const View& view);

  /// Writes each pixel's depth along the optical axis, or `view.far` where there is nothing. Row 0
  /// is at the top.
  void depth(const Scene& scene, const View& view, std::span<float> image);
  /// Writes red, green and blue from 0 to 255: each geom's own colour, under a lamp at the camera.
  void colour(const Scene& scene, const View& view, std::span<float> image);

 private:
  struct Surface {
    int geom = -1;
    double facing = 0;  ///< −normal · ray, where the ray has depth 1
  };

  void pose(const Scene& scene);
  void cast(const Scene& scene, const View& view);

  std::unique_ptr<mjData, Release> data_;  ///< its own, so that the scene's stays as it was
  std::vector<double> depths_;
  std::vector<Surface> surfaces_;
};

}  // namespace motoric::sim
