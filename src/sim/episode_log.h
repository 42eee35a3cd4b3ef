#pragma once

#include <optional>

#include "controller/sight.h"
#include "data/episode_writer.h"

namespace motoric::sim {

/// What a world model sees of a task: the parts of its observation by kind, and its colour cameras.
/// Throws if it has both those and a height map.
data::Columns columns_of(const controller::Sight& sight);

/// Writes a task's steps as SimDist's episodes.
class EpisodeLog {
 public:
  struct Labels {
    float value;  ///< of the state after the step
    bool is_expert;
  };

  /// `system` has the `columns_of` the task, which must outlive this.
  EpisodeLog(const std::filesystem::path& path, controller::Sight& sight,
             const data::System& system, bool pads);

  /// Comes while the task is still in the state from which the action is taken. The action is not
  /// clipped, since neither a planner's candidates nor its history are.
  void before_step(std::span<const float> action);
  /// Labels are for all the steps of a file, or for none.
  void after_step(float reward, std::optional<Labels> labels = {});
  /// For a real robot's step, which has no reward.
  void after_step() { writer_.add(row_); }
  /// If it `fell`, the last step that was logged is one from the fallen state.
  void end_episode(bool fell) { writer_.end_episode(fell, prompt_); }
  void commit() {
    end_episode(false);
    writer_.commit();
  }

 private:
  void take_images();

  controller::Sight& sight_;
  std::vector<robot::ObservationPart> parts_;
  data::EpisodeWriter writer_;
  data::Rows row_{1};
  std::string prompt_;
};

}  // namespace motoric::sim
