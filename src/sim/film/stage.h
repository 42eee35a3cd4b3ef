#pragma once

#include "sim/film/encoder.h"
#include "sim/scene.h"

namespace motoric::sim {

/// As much of a scene's state as shows: its joints, activations and motion-capture bodies.
using Pose = std::vector<mjtNum>;
Pose take_pose(const Scene& scene);

/// A copy of a scene made fit to be filmed, so that nothing here can touch the physics. It gains
/// what it lacks: a sky, a tiled floor, a sun, and limbs for a robot with only collision shapes.
class Stage {
 public:
  /// Without a `camera` of the scene's, a floating robot is followed and a fixed one is framed.
  /// With `shows_reference`, there is room beside the robot for the pose that it imitates.
  Stage(const Scene& scene, std::optional<int> camera, const VideoFormat& format,
        bool shows_reference = false);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  const mjModel& model() const { return scene_.model(); }

  /// Gives the moving geoms the sizes and places that a task has drawn for an episode.
  void take_sizes(const mjModel& original);
  /// Turns the view by these degrees, and scales its distance. It leaves the scene's camera for one
  /// that follows.
  void orbit(double azimuth, double elevation, double zoom);
  /// What there is to draw for a pose of the original scene. Give the poses in their order.
  mjvScene& show(const Pose& pose, std::span<const mjtNum> reference_qpos = {});

 private:
  void face_the_pair();
  void follow();

  bool shows_reference_;
  bool adds_sun_;
  bool adds_limbs_;
  Scene scene_;
  std::optional<int> followed_body_;
  double
      smoothing_;  ///< the part of the way to the robot that the camera's height moves each frame
  bool has_aimed_ = false;
  std::array<mjtNum, 3> aside_{};  ///< from the robot to its reference
  mjvOption options_{};
  mjvCamera camera_{};
  mjvScene picture_{};
};

}  // namespace motoric::sim
