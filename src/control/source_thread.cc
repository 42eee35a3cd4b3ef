#include "control/source_thread.h"

#include <pthread.h>

#include "core/array.h"
#include "core/error.h"

namespace motoric {

ChunkSource::~ChunkSource() = default;

Inference::Inference(std::unique_ptr<ChunkSource> source, bool has_thread)
    : source_(std::move(source)) {
  sem_init(&started_, 0, 0);
  request_.stop = stop_.get_token();
  if (!has_thread) return;
  thread_ = std::thread([this] {
    while (!stop_.stop_requested()) {
      if (sem_wait(&started_) == 0 && !stop_.stop_requested()) answer();
    }
  });
  // It must not keep its maker's real-time priority. And a batch thread, unlike an ordinary one,
  // does not take the core from the thread that wakes it.
  const sched_param ordinary{};
  pthread_setschedparam(thread_.native_handle(), SCHED_BATCH, &ordinary);
}

Inference::~Inference() {
  stop_.request_stop();
  sem_post(&started_);
  if (thread_.joinable()) thread_.join();
  sem_destroy(&started_);
}

void Inference::start(const Port* missing) noexcept {
  missing_ = missing;
  is_done_ = false;
  if (thread_.joinable()) {
    sem_post(&started_);
  } else {
    answer();
  }
}

std::string Inference::last_error() const {
  const std::scoped_lock lock(error_mutex_);
  return error_;
}

void Inference::answer() noexcept {
  const auto fail_with = [&](const char* cause) {
    reply_.reset();
    const std::scoped_lock lock(error_mutex_);
    error_ = cause;
  };
  try {
    check_request();
    check(reply_.emplace(source_->infer(request_)));
  } catch (const std::exception& error) {
    fail_with(error.what());
  } catch (...) {
    fail_with("the source threw something other than an exception");
  }
  is_done_ = true;
}

void Inference::check_request() const {
  if (missing_ != nullptr) fail("the input '{}' was never given", missing_->name);
  for (std::size_t i = 0; i < request_.inputs.size(); ++i) {
    const Port& port = source_->shape().inputs[i];
    if (port.type == Port::Type::float32 && !is_finite(floats_of(request_.inputs[i])))
      fail("the input '{}' holds NaN or infinity", port.name);
  }
}

void Inference::check(const ChunkReply& reply) const {
  const ChunkShape& shape = source_->shape();
  const std::size_t rows = reply.actions.size() / shape.action_size;
  if (rows == 0 || rows > shape.horizon || reply.actions.size() % shape.action_size != 0) {
    fail("a chunk has {} values, but must be 1 to {} rows of {}", reply.actions.size(),
         shape.horizon, shape.action_size);
  }
  if (!is_finite(reply.actions)) fail("a chunk holds NaN or infinity");
  if (const std::size_t committed = request_.committed.size() / shape.action_size;
      reply.first_step > committed) {
    fail("a chunk begins {} steps after its request, but only {} actions were committed",
         reply.first_step, committed);
  }
}

}  // namespace motoric
