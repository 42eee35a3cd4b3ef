#pragma once

#include "flight/manifest.h"
#include "flight/policy_step.h"

namespace motoric::flight {

/// Whether the name ends in .mcap.
bool is_log_name(const std::filesystem::path& path);

/// A policy's step, with all that was logged for it.
struct LoggedStep : PolicyStep {
  double seconds = 0;      ///< since the log began
  std::uint64_t lost = 0;  ///< steps that were dropped just before it
  /// Those of the manifest, end to end. Empty if they were dropped.
  std::span<const double> readings;
  /// For each camera, as the policy saw it. Empty if it did not look at this step.
  std::vector<std::vector<float>> images;
};

/// A log that a Recorder wrote, to its end or not.
class LogReader {
 public:
  /// Throws Error. It notes a log that was cut off.
  explicit LogReader(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const Manifest& manifest() const { return *manifest_; }
  const PolicyRecord& policy(std::uint64_t number) const;
  bool is_finished() const { return is_finished_; }

  /// It holds one chunk of the file at a time.
  void each_step(const std::function<void(const LoggedStep&)>& visit) const;

 private:
  std::filesystem::path path_;
  std::optional<Manifest> manifest_;
  std::map<std::uint64_t, PolicyRecord> policies_;
  bool is_finished_;
};

}  // namespace motoric::flight
