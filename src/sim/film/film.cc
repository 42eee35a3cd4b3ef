#include "sim/film/film.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

constexpr int film_width = 640;
constexpr int film_height = 360;
constexpr double frame_seconds = 0.04;

std::unique_ptr<Encoder> make_encoder(const OutputFile& file, const VideoFormat& format) {
  const std::string ending = lower_case(file.path().extension().string());
  if (ending == ".gif") return make_gif_encoder(file, format);
  if (ending == ".mp4") return make_mp4_encoder(file, format);
  fail("{}: the name's ending picks a film's format; end it in .gif or .mp4", file.path().string());
}

}  // namespace

Film::Film(const std::filesystem::path& path, const Task& task)
    : file_(path),
      steps_per_frame_(std::max(1L, std::lround(frame_seconds / task.control_period()))),
      format_{film_width, film_height,
              static_cast<double>(steps_per_frame_) * task.control_period()},
      encoder_(make_encoder(file_, format_)),
      stage_(task.scene(), task.camera(), format_, !task.reference_pose().empty()),
      renderer_(stage_.model()) {}

void Film::before_step(std::size_t episode, const Task& task,
                       std::span<const float> /*observation*/, std::span<const float> /*action*/) {
  if (episode == 0 && steps_ == 0) stage_.take_sizes(task.scene().model());
  if (episode == 0 && steps_++ % steps_per_frame_ == 0)
    frames_.push_back({take_pose(task.scene()), task.reference_pose()});
}

void Film::add_frame(const Task& task, std::span<const double> qpos) {
  frames_.push_back({take_pose(task.scene())});
  std::ranges::copy(qpos, frames_.back().pose.begin());
}

void Film::finish() {
  print_note(fmt::format("drawing the film; frames: {}", format_count(frames_.size())));
  for (const auto& [pose, reference_qpos] : frames_)
    encoder_->add(renderer_.draw(stage_.show(pose, reference_qpos)));
  encoder_->finish();
  file_.commit();
}

}  // namespace motoric::sim
