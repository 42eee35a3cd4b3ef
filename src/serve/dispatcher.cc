#include "serve/dispatcher.h"

#include "core/error.h"
#include "core/text.h"
#include "serve/stopwatch.h"

namespace motoric::serve {
namespace {

/// Waking a thread takes longer than a small policy's step, so it stays up for a quick client.
constexpr std::chrono::microseconds patience(100);

void give_error(Job& job, std::string_view text) {
  job.reply = printable(text);
  job.has_failed = true;
}

}  // namespace

Dispatcher::Dispatcher(Service& service, std::function<void(std::vector<Job>)> on_answered)
    : service_(service), on_answered_(std::move(on_answered)), thread_([this] {
        for (std::vector<Job> jobs = take_batch(); !jobs.empty(); jobs = take_batch()) {
          try {
            answer(jobs);
          } catch (const std::exception& error) {
            print_note(fmt::format("a call failed: {}", error.what()));
            for (Job& job : jobs) give_error(job, "the server failed; its log says why");
          }
          on_answered_(std::move(jobs));
        }
      }) {}

Dispatcher::~Dispatcher() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Dispatcher::submit(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
  }
  changed_.notify_one();
}

std::vector<Job> Dispatcher::take_batch() {
  std::unique_lock lock(mutex_);
  for (const auto end = Clock::now() + patience; waiting_.empty() && Clock::now() < end;) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  changed_.wait(lock, [this] { return is_stopping_ || !waiting_.empty(); });
  std::vector<Job> jobs;
  for (; !is_stopping_ && !waiting_.empty() && jobs.size() < service_.max_batch();
       waiting_.pop_front())
    jobs.push_back(std::move(waiting_.front()));
  return jobs;
}

void Dispatcher::answer(std::span<Job> jobs) {
  const Clock::time_point start = Clock::now();
  std::vector<MsgpackValue> documents(jobs.size());
  std::vector<Exchange> exchanges;
  std::vector<Job*> owners;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    try {
      if (jobs[i].client->is_gone) fail("the client has gone");
      documents[i] = wire::parse_message(jobs[i].request);
      exchanges.push_back({Fields(documents[i]), &jobs[i].client->session});
      owners.push_back(&jobs[i]);
    } catch (const Error& error) {
      give_error(jobs[i], error.what());
    }
  }
  service_.answer(exchanges);

  const double elapsed = milliseconds_since(start);
  for (std::size_t i = 0; i < exchanges.size(); ++i) {
    Job& job = *owners[i];
    Message timing = Message().number("infer_ms", elapsed);
    if (job.previous_cycle_ms) timing.number("prev_total_ms", *job.previous_cycle_ms);
    job.reply = exchanges[i].reply.map("server_timing", timing).bytes();
    if (const auto& refusal = exchanges[i].refusal) give_error(job, *refusal);
  }
}

}  // namespace motoric::serve
