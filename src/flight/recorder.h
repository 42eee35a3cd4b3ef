#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "flight/byte_queue.h"
#include "flight/manifest.h"
#include "flight/policy_step.h"
#include "motoric/controller.h"

namespace motoric::flight {

/// Writes a controller's log. The calls marked noexcept are for the control thread, and only copy
/// into a queue, which a thread of this one's own looks into every few milliseconds. A message for
/// which there is no room is dropped, and counted.
class Recorder {
 public:
  Recorder(const std::filesystem::path& path, const Manifest& manifest);
  ~Recorder();

  /// For any thread, before the policy's first step.
  void add_policy(const PolicyRecord& policy);

  /// Begins a step, and gives the time of its other messages.
  void add_readings(double now, double measured, std::span<const double> values,
                    std::span<const double> command) noexcept;
  void add_image(std::size_t camera_index, std::span<const float> pixels) noexcept;
  /// It is dropped if one of its images was.
  void add_policy_step(const PolicyStep& step) noexcept;
  void add_targets(std::span<const JointTarget> targets) noexcept;
  void add_status(const ControlStatus& status) noexcept;
  std::uint64_t dropped() const noexcept { return dropped_; }

  /// For a simulation, which can wait and so need drop nothing.
  void wait_for_room();
  /// Throws what kept the log from being written, if anything did.
  void finish();

 private:
  bool enqueue(std::size_t topic, const auto& write) noexcept;
  void write_all();
  void write_queued();

  std::vector<robot::Camera> cameras_;
  ByteQueue queue_;

  // The control thread's.
  std::uint64_t time_;            ///< in nanoseconds since 1970
  std::optional<double> origin_;  ///< the caller's time at `first_time_`
  std::uint64_t first_time_;
  std::uint64_t dropped_ = 0;
  bool lacks_image_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  mcap::Writer writer_;
  bool is_finishing_ = false;
  std::string error_;
  std::atomic<bool> has_failed_ = false;
  std::thread thread_;
};

}  // namespace motoric::flight
