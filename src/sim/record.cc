#include "sim/record.h"

#include <algorithm>

#include "checkpoint/npz.h"
#include "core/error.h"
#include "core/text.h"
#include "sim/scene.h"

namespace motoric::sim {
namespace {

std::filesystem::path require_npz(const std::filesystem::path& path) {
  if (lower_case(path.extension().string()) != ".npz") {
    fail("{}: a record is a NumPy archive; end its name in .npz", path.string());
  }
  return path;
}

/// Frees `values`, so that only one column at a time is held twice.
template <class T>
Array take_array(DType dtype, Shape shape, std::vector<T>& values) {
  Array array(dtype, std::move(shape));
  std::ranges::copy(std::as_bytes(std::span(values)), array.bytes().begin());
  values = std::vector<T>();
  return array;
}

}  // namespace

Record::Record(const std::filesystem::path& path) : file_(require_npz(path)) {}

void Record::before_step(std::size_t episode, const Task& task, std::span<const float> observation,
                         std::span<const float> action) {
  const mjtNum* qpos = task.scene().data().qpos;
  observations_.insert(observations_.end(), observation.begin(), observation.end());
  actions_.insert(actions_.end(), action.begin(), action.end());
  positions_.insert(positions_.end(), qpos, qpos + task.scene().model().nq);
  episodes_.push_back(static_cast<std::int64_t>(episode));
}

void Record::after_step(const robot::Score& score) { rewards_.push_back(score.reward); }

void Record::finish() {
  const std::size_t rows = episodes_.size();
  const auto table = [&](DType dtype, auto& values) {
    return take_array(dtype, {rows, values.size() / rows}, values);
  };
  std::map<std::string, Array> arrays;
  arrays["obs"] = table(DType::float32, observations_);
  arrays["action"] = table(DType::float32, actions_);
  arrays["qpos"] = table(DType::float64, positions_);
  arrays["reward"] = take_array(DType::float64, {rows}, rewards_);
  arrays["episode"] = take_array(DType::int64, {rows}, episodes_);
  write_npz(file_, arrays);
}

}  // namespace motoric::sim
