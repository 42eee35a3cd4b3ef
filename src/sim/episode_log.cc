#include "sim/episode_log.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.h"
#include "data/jpeg.h"

namespace motoric::sim {
namespace {

using Kind = robot::ObservationPart::Kind;

bool is_colour(const robot::Camera& camera) { return camera.kind == robot::Camera::Kind::colour; }

/// Gives names that differ, and that can be those of HDF5's datasets.
class Namer {
 public:
  std::string operator()(std::string wanted) {
    std::ranges::replace_if(
        wanted, [](char c) { return c == '/' || c == '.' || c < ' ' || c > '~'; }, '_');
    std::string name = wanted;
    for (int count = 2; !taken_.insert(name).second; ++count)
      name = fmt::format("{}_{}", wanted, count);
    return name;
  }

 private:
  std::set<std::string> taken_{"", "proprio_obs", "extero_obs"};
};

}  // namespace

data::Columns columns_of(const controller::Sight& sight) {
  data::Columns columns{.actions = sight.action_size()};
  Namer name;
  for (const robot::ObservationPart& part : sight.observation_parts()) {
    if (part.kind == Kind::command) {
      columns.commands += element_count(part.shape);
    } else {
      (part.kind == Kind::height_map ? columns.extero : columns.proprio)
          .push_back({name(part.name), part.shape});
    }
  }
  for (const robot::Camera& camera : sight.cameras()) {
    if (!is_colour(camera)) continue;
    columns.cameras.push_back(name(camera.name));
    if (columns.images.empty()) columns.images = {0, camera.rows, camera.columns, 3};
    if (columns.images != Shape{columns.cameras.size() - 1, camera.rows, camera.columns, 3}) {
      fail("the camera '{}' differs in size from '{}'; give all the colour cameras one size",
           camera.name, columns.cameras[0]);
    }
    ++columns.images[0];
  }
  if (!columns.images.empty() && !columns.extero.empty())
    fail("the task has a height map and colour cameras, but a world model takes either; keep one");
  if (columns.proprio.empty())
    fail("the task's observation has no proprioception; add a term such as joint_position");
  return columns;
}

EpisodeLog::EpisodeLog(const std::filesystem::path& path, controller::Sight& sight,
                       const data::System& system, bool pads)
    : sight_(sight), parts_(sight.observation_parts()), writer_(path, system, pads) {}

void EpisodeLog::before_step(std::span<const float> action) {
  for (std::vector<float>& numbers : row_.numbers) numbers.clear();
  const float* next = sight_.observation().data();
  for (const robot::ObservationPart& part : parts_) {
    std::vector<float>& numbers = row_.numbers[part.kind == Kind::command      ? data::commands
                                               : part.kind == Kind::height_map ? data::extero
                                                                               : data::proprio];
    const float* const first = std::exchange(next, next + element_count(part.shape));
    numbers.insert(numbers.end(), first, next);
  }
  row_.numbers[data::actions].assign(action.begin(), action.end());
  prompt_ = sight_.prompt();
  take_images();
}

void EpisodeLog::take_images() {
  row_.frames.clear();
  for (std::size_t index = 0; index < sight_.cameras().size(); ++index) {
    const robot::Camera& camera = sight_.cameras()[index];
    if (!is_colour(camera)) continue;
    std::vector<float> image(camera.size());
    sight_.look(index, image);
    const std::vector<std::uint8_t> pixels(image.begin(), image.end());
    row_.frames.push_back({data::encode_jpeg(pixels, camera.rows, camera.columns)});
  }
}

void EpisodeLog::after_step(float reward, std::optional<Labels> labels) {
  row_.numbers[data::rewards] = {reward};
  if (labels) {
    row_.numbers[data::values] = {labels->value};
    row_.numbers[data::expert_flags] = {labels->is_expert ? 1.0F : 0.0F};
  }
  writer_.add(row_);
}

}  // namespace motoric::sim
