#pragma once

#include <semaphore.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "motoric/chunk_source.h"

namespace motoric {

/// A request's input of that type.
inline std::span<const float> floats_of(std::span<const std::byte> input) {
  return {reinterpret_cast<const float*>(input.data()), input.size() / sizeof(float)};
}

/// Has a source answer one request at a time. From `start` until `is_done`, the request and all
/// that it points to belong to the thread that infers.
class Inference {
 public:
  /// Without a thread, `start` does the work.
  Inference(std::unique_ptr<ChunkSource> source, bool has_thread);
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;
  ~Inference();

  ChunkRequest& request() { return request_; }
  /// `missing` is an input that was never given, if there is one.
  void start(const Port* missing) noexcept;
  bool is_done() const noexcept { return is_done_; }
  /// Nothing if it failed, or did not fit the request.
  const std::optional<ChunkReply>& reply() const { return reply_; }

  std::string last_error() const;

 private:
  void answer() noexcept;
  void check_request() const;
  void check(const ChunkReply& reply) const;

  std::unique_ptr<ChunkSource> source_;
  ChunkRequest request_;
  const Port* missing_ = nullptr;
  std::optional<ChunkReply> reply_;
  std::atomic<bool> is_done_ = true;
  std::stop_source stop_;
  mutable std::mutex error_mutex_;
  std::string error_;
  sem_t
      started_{};  ///< Posting to it takes no lock, which std::counting_semaphore does not promise.
  std::thread thread_;
};

}  // namespace motoric
