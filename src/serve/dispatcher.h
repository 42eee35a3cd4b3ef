#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "serve/service.h"

namespace motoric::serve {

/// A connection, as the dispatcher knows it.
struct Client {
  Client(std::uint64_t its_id, std::uint64_t seed) : id(its_id), session{Random(seed)} {}

  std::uint64_t id;
  Session session;  ///< only the dispatcher's thread touches it
  std::atomic<bool> is_gone = false;
};

struct Job {
  std::shared_ptr<Client> client;
  std::string request;
  std::optional<double> previous_cycle_ms;
  /// A packed map, or the text of an error.
  std::string reply;
  bool has_failed = false;
};

/// Decodes and answers requests on a thread of its own, so that no input or output waits for them.
/// It never waits for a batch to fill: a batch is whatever came during the last one.
class Dispatcher {
 public:
  /// `on_answered` is called on that thread, with each batch.
  Dispatcher(Service& service, std::function<void(std::vector<Job>)> on_answered);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  /// Waits for the batch at hand, and drops the rest.
  ~Dispatcher();

  /// A client may have one job at a time.
  void submit(Job job);

 private:
  /// Empty when it is time to stop.
  std::vector<Job> take_batch();
  void answer(std::span<Job> jobs);

  Service& service_;
  std::function<void(std::vector<Job>)> on_answered_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace motoric::serve
