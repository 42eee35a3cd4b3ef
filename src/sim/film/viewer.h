#pragma once

#include <chrono>

#include "sim/episodes.h"
#include "sim/film/screen.h"
#include "sim/film/stage.h"

namespace motoric::sim {

/// Shows a run in a window, holds it to real time, and lets the keyboard set the command. Where
/// drawing is slow it shows fewer frames.
class Viewer final : public Watcher {
 public:
  /// `task` must outlive this.
  explicit Viewer(Task& task);

  void before_step(std::size_t episode, const Task& task, std::span<const float> observation,
                   std::span<const float> action) override;
  void after_step(const robot::Score& score) override;
  Wish wish() const override { return wish_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  void obey(const Screen::Input& input);
  void press(char key);
  void draw();

  Task& task_;
  Stage stage_;
  Screen screen_;
  std::optional<std::size_t> episode_;
  std::size_t steps_ = 0;
  std::vector<double> command_;  ///< empty until a key has set it
  bool is_paused_ = false;
  Wish wish_ = Wish::go_on;
  Clock::time_point due_;  ///< when the step under way should end
  Clock::time_point drawn_;
};

}  // namespace motoric::sim
