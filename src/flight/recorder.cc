#include "flight/recorder.h"

#include <pthread.h>

#include <chrono>
#include <cmath>

#include "core/error.h"
#include "flight/cdr.h"
#include "flight/status_words.h"

namespace motoric::flight {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 10ms;
constexpr auto flush_interval = 100ms;
constexpr auto sync_interval = 2s;
constexpr std::uint64_t nanoseconds_a_second = 1'000'000'000;

/// What comes before a message in the queue.
struct Envelope {
  std::uint64_t topic;
  std::uint64_t time;
};

/// Enough for the disk to stall for some seconds.
std::size_t queue_size(const Manifest& manifest) {
  std::size_t step = 8 * manifest.readings_size() + 4 * manifest.width;
  for (const robot::Camera& camera : manifest.cameras) step += 4 * camera.rows * camera.columns;
  return (8 << 20) + std::max(std::min<std::size_t>(128 * step, 256 << 20), 4 * step);
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& path, const Manifest& manifest)
    : cameras_(manifest.cameras),
      queue_(queue_size(manifest)),
      time_(std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()),
      first_time_(time_),
      writer_(path, channels_of(manifest)) {
  writer_.add_metadata(Manifest::record_name, manifest.format());
  thread_ = std::thread([this] { write_all(); });
  // It must not keep its maker's real-time priority, nor take the core from anyone as it wakes.
  const sched_param ordinary{};
  pthread_setschedparam(thread_.native_handle(), SCHED_BATCH, &ordinary);
}

Recorder::~Recorder() {
  try {
    finish();
  } catch (const std::exception& error) {
    print_note(error.what());
  }
}

void Recorder::add_policy(const PolicyRecord& policy) {
  const std::scoped_lock lock(mutex_);
  if (has_failed_) return;
  try {
    writer_.add_metadata(PolicyRecord::record_name, policy.format());
  } catch (const Error& error) {  // A full disk is no reason to refuse a policy.
    error_ = error.what();
    has_failed_ = true;
  }
}

bool Recorder::enqueue(std::size_t topic, const auto& write) noexcept {
  CdrWriter measure;
  write(measure);
  const Envelope envelope{topic, time_};
  char* room = has_failed_ ? nullptr : queue_.reserve(sizeof envelope + measure.size());
  if (room == nullptr) {
    ++dropped_;
    return false;
  }
  std::memcpy(room, &envelope, sizeof envelope);
  CdrWriter out(room + sizeof envelope);
  write(out);
  queue_.push();
  return true;
}

void Recorder::add_readings(double now, double measured, std::span<const double> values,
                            std::span<const double> command) noexcept {
  if (!origin_ && std::isfinite(now)) origin_ = now;
  // A time that is no number, or falls, or leaps by years, leaves the log's as it was.
  if (const double passed = now - origin_.value_or(now); passed >= 0 && passed < 1e9)
    time_ = std::max<std::uint64_t>(time_, first_time_ + std::llround(passed * 1e9));
  lacks_image_ = false;
  enqueue(readings_topic, [&](CdrWriter& out) { out(now, measured, values, command); });
}

void Recorder::add_image(std::size_t camera_index, std::span<const float> pixels) noexcept {
  const robot::Camera& camera = cameras_[camera_index];
  const bool is_depth = camera.kind == robot::Camera::Kind::depth;
  const auto word = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  const std::size_t row_size = camera.columns * (is_depth ? sizeof(float) : 3);
  lacks_image_ |= !enqueue(first_camera + camera_index, [&](CdrWriter& out) {
    out(word(time_ / nanoseconds_a_second), word(time_ % nanoseconds_a_second),
        std::string_view(camera.name), word(camera.rows), word(camera.columns),
        std::string_view(is_depth ? "32FC1" : "rgb8"), false, word(row_size),
        word(camera.rows * row_size));
    if (is_depth) return out(pixels);
    for (const float value : pixels) out(static_cast<std::uint8_t>(value));
  });
}

void Recorder::add_policy_step(const PolicyStep& step) noexcept {
  if (lacks_image_) {
    ++dropped_;
    return;
  }
  enqueue(policy_topic, [&](CdrWriter& out) {
    out(step.step, step.policy, step.is_first, step.prompt, step.observation, step.action);
  });
}

void Recorder::add_targets(std::span<const JointTarget> targets) noexcept {
  enqueue(targets_topic, [&](CdrWriter& out) {
    for (const auto field :
         {&JointTarget::position, &JointTarget::kp, &JointTarget::kd, &JointTarget::effort}) {
      for (const JointTarget& target : targets) out(target.*field);
    }
  });
}

void Recorder::add_status(const ControlStatus& status) noexcept {
  enqueue(status_topic, [&](CdrWriter& out) {
    out(name_of(status.mode), name_of(status.fault), status.culprit, status.is_holding,
        status.is_position_limited, status.is_rate_limited, status.missed_steps, status.policy,
        dropped_, static_cast<std::uint32_t>(status.unfamiliar.size()));
    for (const char* name : status.unfamiliar) out(name);
  });
}

void Recorder::wait_for_room() {
  while (queue_.is_half_full() && !has_failed_) std::this_thread::sleep_for(1ms);
}

void Recorder::write_queued() {
  queue_.drain([&](std::string_view item) {
    Envelope envelope{};
    std::memcpy(&envelope, item.data(), sizeof envelope);
    writer_.add(envelope.topic, {envelope.time, item.substr(sizeof envelope)});
  });
}

void Recorder::write_all() {
  using Clock = std::chrono::steady_clock;
  Clock::time_point flushed = Clock::now();
  Clock::time_point synced = flushed;
  std::unique_lock lock(mutex_);
  try {
    while (!changed_.wait_for(lock, look_interval, [&] { return is_finishing_; })) {
      if (has_failed_) return;
      write_queued();
      if (Clock::now() - flushed < flush_interval) continue;
      writer_.flush();
      flushed = Clock::now();
      if (flushed - synced < sync_interval) continue;
      writer_.sync();
      synced = flushed;
    }
    if (has_failed_) return;
    write_queued();
    writer_.finish();
  } catch (const std::exception& error) {
    error_ = error.what();
    has_failed_ = true;
  }
}

void Recorder::finish() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_finishing_ = true;
  }
  changed_.notify_one();
  thread_.join();
  if (has_failed_) fail("{}; the log ends there", error_);
}

}  // namespace motoric::flight
