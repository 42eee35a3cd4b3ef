#include "sim/film/viewer.h"

#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

constexpr VideoFormat window_format{960, 540, 1.0 / 60};
/// A simulation that is further behind than this cannot catch up, and shows a frame anyway.
constexpr std::chrono::milliseconds most_lag{250};
/// Each pair of keys raises and lowers an element of the command.
constexpr std::string_view command_keys = "WSADQE";
constexpr double presses_a_unit = 10;

}  // namespace

Viewer::Viewer(Task& task)
    : task_(task),
      stage_(task.scene(), task.camera(), window_format, !task.reference_pose().empty()),
      screen_(stage_.model()) {}

void Viewer::before_step(std::size_t episode, const Task& task,
                         std::span<const float> /*observation*/,
                         std::span<const float> /*action*/) {
  if (episode_ == episode) return;
  episode_ = episode;
  steps_ = 0;
  wish_ = Wish::go_on;
  due_ = Clock::now();
  stage_.take_sizes(task.scene().model());
}

void Viewer::after_step(const robot::Score& /*score*/) {
  ++steps_;
  due_ += std::chrono::duration_cast<Clock::duration>(Seconds(task_.control_period()));
  const bool is_lost = Clock::now() > due_ + most_lag && Clock::now() > drawn_ + most_lag;
  if (is_lost) due_ = Clock::now();
  if (is_lost ||
      (Clock::now() < due_ && Clock::now() > drawn_ + Seconds(window_format.frame_seconds)))
    draw();
  do {
    obey(screen_.poll(is_paused_ ? window_format.frame_seconds
                                 : Seconds(due_ - Clock::now()).count()));
    if (is_paused_) {
      draw();
      due_ = Clock::now();
    }
  } while (wish_ == Wish::go_on && (is_paused_ || Clock::now() < due_));
  std::ranges::copy(command_, task_.command().begin());
}

void Viewer::obey(const Screen::Input& input) {
  for (const char key : input.keys) press(key);
  if (input.is_closed) wish_ = Wish::end_run;
  if (input.drag != std::array{0.0, 0.0} || input.scroll != 0)
    stage_.orbit(-0.3 * input.drag[0], -0.3 * input.drag[1], std::pow(0.9, input.scroll));
}

void Viewer::press(char key) {
  if (key == ' ') is_paused_ = !is_paused_;
  if (key == 'R') wish_ = std::max(wish_, Wish::end_episode);
  const std::span<double> present = task_.command();
  if (key == 'X') command_.assign(present.size(), 0);
  const std::size_t place = command_keys.find(key);
  if (place == std::string_view::npos || place / 2 >= present.size()) return;
  if (command_.empty()) command_.assign(present.begin(), present.end());
  double& value = command_[place / 2];
  value = (std::round(value * presses_a_unit) + (place % 2 == 0 ? 1 : -1)) / presses_a_unit;
}

void Viewer::draw() {
  std::array<std::string, 2> state{"episode\ntime",
                                   fmt::format("{}\n{:.1f} s{}", episode_.value_or(0) + 1,
                                               static_cast<double>(steps_) * task_.control_period(),
                                               is_paused_ ? ", paused" : "")};
  std::array<std::string, 2> help{"Space\nR\nmouse\nEsc", "pause\nnext episode\nlook around\nend"};
  const auto add_line = [&](const char* label, std::span<const double> values) {
    state[0] += fmt::format("\n{}", label);
    state[1] += '\n';
    for (const double value : values) state[1] += fmt::format("{:+.2f}  ", value);
  };
  if (!task_.command().empty()) {
    add_line("command", command_.empty() ? task_.command() : command_);
    help = {"W S\nA D\nQ E\nX\n" + help[0], "forward\nsideways\nturn\nstand still\n" + help[1]};
  }
  if (const std::optional<PlanarVelocity> velocity = task_.base_velocity())
    add_line("velocity", *velocity);
  if (!task_.prompt().empty())
    state = {state[0] + "\nprompt", state[1] + "\n" + printable(task_.prompt())};
  screen_.draw(stage_.show(take_pose(task_.scene()), task_.reference_pose()), state, help);
  drawn_ = Clock::now();
}

}  // namespace motoric::sim
