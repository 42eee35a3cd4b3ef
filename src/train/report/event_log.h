#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "report/append_file.h"
#include "report/metrics.h"

namespace motoric::train {

/// Scalars for TensorBoard. Each start of a run cuts the abandoned events off the earlier files and
/// opens a new one, since a TensorBoard that is watching would not read a file again.
class EventLog {
 public:
  /// Keeps the events up to `last_update`, or none if that is absent.
  EventLog(const std::filesystem::path& folder, std::optional<std::uint64_t> last_update);

  void append(const Row& row, const Metrics& timings);
  void sync() { file_.sync(); }

 private:
  AppendFile file_;
  bool has_started_ = false;
};

}  // namespace motoric::train
