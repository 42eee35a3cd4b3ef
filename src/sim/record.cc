#include "sim/record.h"

#include <algorithm>
#include <utility>

#include "checkpoint/npz.h"
#include "controller/feed.h"
#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "sim/episode_log.h"
#include "sim/scene.h"

namespace motoric::sim {
namespace {

namespace fs = std::filesystem;

/// Frees `values`, so that only one column at a time is held twice.
template <class T>
Array take_array(DType dtype, Shape shape, std::vector<T>& values) {
  Array array(dtype, std::move(shape));
  std::ranges::copy(std::as_bytes(std::span(values)), array.bytes().begin());
  values = std::vector<T>();
  return array;
}

/// `obs`, `action` and `qpos` from before the step, the `reward` that followed, and the number of
/// the `episode`; with a depth camera, `depth` and `privileged` too. All are held until the end.
class NpzRecord final : public Record {
 public:
  NpzRecord(const fs::path& path, Task& task)
      : file_(path), task_(task), camera_(controller::find_depth_camera(task)) {}

  void before_step(std::size_t episode, const Task& task, std::span<const float> observation,
                   std::span<const float> action) override {
    const mjtNum* qpos = task.scene().data().qpos;
    observations_.insert(observations_.end(), observation.begin(), observation.end());
    actions_.insert(actions_.end(), action.begin(), action.end());
    positions_.insert(positions_.end(), qpos, qpos + task.scene().model().nq);
    episodes_.push_back(static_cast<std::int64_t>(episode));
    if (!camera_) return;
    const std::size_t pixels = task.cameras()[*camera_].size();
    depths_.resize(depths_.size() + pixels);
    task_.look(*camera_, std::span(depths_).last(pixels));
    std::ranges::copy(task.observation().subspan(task.policy_size()),
                      std::back_inserter(privileged_));
  }

  void after_step(const robot::Score& score) override { rewards_.push_back(score.reward); }

  void finish() override {
    const std::size_t rows = episodes_.size();
    const auto table = [&](DType dtype, auto& values) {
      return take_array(dtype, {rows, values.size() / std::max<std::size_t>(rows, 1)}, values);
    };
    std::map<std::string, Array> arrays;
    arrays["obs"] = table(DType::float32, observations_);
    arrays["action"] = table(DType::float32, actions_);
    arrays["qpos"] = table(DType::float64, positions_);
    arrays["reward"] = take_array(DType::float64, {rows}, rewards_);
    arrays["episode"] = take_array(DType::int64, {rows}, episodes_);
    if (camera_) {
      const robot::Camera& camera = task_.cameras()[*camera_];
      arrays["depth"] = take_array(DType::float32, {rows, camera.rows, camera.columns}, depths_);
      arrays["privileged"] = table(DType::float32, privileged_);
    }
    write_npz(file_, arrays);
  }

 private:
  OutputFile file_;
  Task& task_;
  std::optional<std::size_t> camera_;
  std::vector<float> depths_;
  std::vector<float> privileged_;
  std::vector<float> observations_;
  std::vector<float> actions_;
  std::vector<double> positions_;
  std::vector<double> rewards_;
  std::vector<std::int64_t> episodes_;
};

class Hdf5Record final : public Record {
 public:
  Hdf5Record(const fs::path& path, Task& task)
      : log_(path, task, data::make_system("robot", columns_of(task)), true) {
    if (is_there(path))
      print_note(fmt::format("{}: its episodes will be replaced, not added to", path.string()));
  }

  void before_step(std::size_t episode, const Task& /*task*/,
                   std::span<const float> /*observation*/, std::span<const float> action) override {
    if (std::exchange(episode_, episode) != episode) log_.end_episode(false);
    action_.assign(action.begin(), action.end());
    log_.before_step(action_);
  }

  void after_step(const robot::Score& score) override {
    log_.after_step(static_cast<float>(score.reward));
    if (!score.fallen && !score.finished) return;
    log_.before_step(action_);  // a row for the state that it ended in
    log_.after_step(0);
    log_.end_episode(score.fallen);
  }

  void finish() override { log_.commit(); }

 private:
  EpisodeLog log_;
  std::size_t episode_ = 0;
  std::vector<float> action_;
};

}  // namespace

std::unique_ptr<Record> Record::open(const fs::path& path, Task& task) {
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".npz") return std::make_unique<NpzRecord>(path, task);
  if (ending == ".hdf5" || ending == ".h5") return std::make_unique<Hdf5Record>(path, task);
  fail("{}: end a record's name in .npz for NumPy, or in .hdf5 for a world model to learn from",
       path.string());
}

}  // namespace motoric::sim
