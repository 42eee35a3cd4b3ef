#pragma once

#include "sim/episodes.h"
#include "sim/film/renderer.h"
#include "sim/film/stage.h"

namespace motoric::sim {

/// Films the first episode of a run, at its true speed and about 25 frames a second. The frames
/// are drawn after the run, so that drawing does not evict the policy from the caches.
class Film final : public Watcher {
 public:
  /// The path's ending, .gif or .mp4, picks the format. Throws at once if a tool is missing.
  Film(const std::filesystem::path& path, const Task& task);

  void before_step(std::size_t episode, const Task& task, std::span<const float> observation,
                   std::span<const float> action) override;
  /// Adds a frame that the joints alone describe, such as one from within a step.
  void add_frame(const Task& task, std::span<const double> qpos);
  void finish();

 private:
  struct Frame {
    Pose pose;
    std::vector<double> reference_qpos;
  };

  OutputFile file_;
  std::size_t steps_per_frame_;
  VideoFormat format_;
  std::unique_ptr<Encoder> encoder_;
  Stage stage_;
  Renderer renderer_;
  std::vector<Frame> frames_;
  std::size_t steps_ = 0;
};

}  // namespace motoric::sim
