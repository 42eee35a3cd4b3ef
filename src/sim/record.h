#pragma once

#include "core/file.h"
#include "sim/episodes.h"

namespace motoric::sim {

/// Keeps a row for each step, and writes them as an .npz: `obs`, `action` and `qpos` from before
/// the step, the `reward` that followed, and the number of the `episode`.
class Record final : public Watcher {
 public:
  explicit Record(const std::filesystem::path& path);

  void before_step(std::size_t episode, const Task& task, std::span<const float> observation,
                   std::span<const float> action) override;
  void after_step(const robot::Score& score) override;
  void finish();

 private:
  OutputFile file_;
  std::vector<float> observations_;
  std::vector<float> actions_;
  std::vector<double> positions_;
  std::vector<double> rewards_;
  std::vector<std::int64_t> episodes_;
};

}  // namespace motoric::sim
