// A task is claimed by advancing a queue's cursor. The job's description is read only after a
// claim, and the caller stays until every claimed task is done, so a worker that wakes late finds
// either nothing or the current job, and never a stale one.

#include "kernels/team.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#include "core/error.h"
#include "kernels/denormals.h"
#include "kernels/memory.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Longer than the gaps within a step, and much shorter than a control period.
constexpr auto worker_patience = 200us;
constexpr auto caller_patience = 50us;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Spins until `ready()`, or gives up after `patience`. Between bursts it offers its core, which
/// matters when the thread that it waits for has been queued behind it.
template <class Ready>
bool spin_until(const Ready& ready, Clock::duration patience) {
  constexpr int burst = 512;
  for (Clock::time_point deadline{};; std::this_thread::yield()) {
    for (int i = 0; i < burst; ++i, relax()) {
      if (ready()) return true;
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point{}) deadline = now + patience;
    if (now > deadline) return false;
  }
}

/// The tasks that one thread starts on: the next in the low half of a word, the end in the high.
class alignas(2 * cache_line_bytes) Queue {
 public:
  void fill(Range tasks) { cursor_ = tasks.begin | std::uint64_t{tasks.end()} << 32U; }
  bool has_tasks() const { return is_open(cursor_); }

  bool claim(std::size_t& task) {
    for (std::uint64_t seen = cursor_; is_open(seen);) {
      task = static_cast<std::uint32_t>(seen);
      if (cursor_.compare_exchange_weak(seen, seen + 1)) return true;
    }
    return false;
  }

 private:
  static bool is_open(std::uint64_t cursor) {
    return static_cast<std::uint32_t>(cursor) < cursor >> 32U;
  }

  std::atomic<std::uint64_t> cursor_ = 0;
};

}  // namespace

class Team::Crew {
 public:
  explicit Crew(std::size_t size) : queues_(size) { workers_.reserve(size - 1); }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_ = true;
    wake_workers();
    for (std::thread& worker : workers_) worker.join();
  }

  void start() {
    for (std::size_t thread = 1; thread < queues_.size(); ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  }

  void run(std::size_t count, const void* context, Call call) {
    context_ = context;
    call_ = call;
    unfinished_ = static_cast<std::uint32_t>(count);
    const Split runs(count, queues_.size());
    for (std::size_t thread = queues_.size(); thread-- > 0;) queues_[thread].fill(runs[thread]);
    if (sleepers_ > 0) wake_workers();

    const Clock::time_point began = Clock::now();
    const std::size_t done = work(0);
    if (unfinished_ == 0) return;
    // A worker that takes much longer over a task than the caller did has lost its core. Sleeping
    // frees this one for it.
    const Clock::duration task_time = (Clock::now() - began) / std::max<std::size_t>(done, 1);
    if (spin_until([&] { return unfinished_ == 0; }, caller_patience + task_time)) return;
    for (std::uint32_t left = unfinished_; left != 0; left = unfinished_) unfinished_.wait(left);
  }

 private:
  /// Runs tasks until none is left to claim, and returns their number.
  std::size_t work(std::size_t thread) {
    std::uint32_t done = 0;
    for (std::size_t turn = 0; turn < queues_.size(); ++turn) {
      Queue& queue = queues_[(thread + turn) % queues_.size()];
      for (std::size_t task = 0; queue.claim(task); ++done) call_(context_, task, thread);
    }
    if (done > 0 && unfinished_.fetch_sub(done) == done && thread != 0) unfinished_.notify_one();
    return done;
  }

  void serve(std::size_t thread) {
    const FlushDenormals flush;
    const auto is_needed = [&] { return queues_[thread].has_tasks() || stopping_; };
    while (!stopping_) {
      work(thread);
      if (spin_until(is_needed, worker_patience)) continue;
      const std::uint32_t alarms = alarms_;
      ++sleepers_;
      if (!is_needed()) alarms_.wait(alarms);
      --sleepers_;
    }
  }

  void wake_workers() {
    ++alarms_;
    alarms_.notify_all();
  }

  std::vector<Queue> queues_;
  std::vector<std::thread> workers_;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::uint32_t> sleepers_ = 0;
  std::atomic<std::uint32_t> alarms_ = 0;

  alignas(2 * cache_line_bytes) std::atomic<std::uint32_t> unfinished_ = 0;
  const void* context_ = nullptr;
  Call call_ = nullptr;
};

Team::Team(std::size_t size) : size_(size) {
  if (size == 1) return;
  crew_ = std::make_unique<Crew>(size);
  try {
    crew_->start();
  } catch (const std::system_error& error) {
    fail("{} threads cannot be started: {}; ask for fewer", size, error.what());
  }
}

Team::~Team() = default;

constexpr Team::Team() noexcept = default;
constinit Team Team::solo_team;

void Team::share(std::size_t count, const void* context, Call call) noexcept {
  crew_->run(count, context, call);
}

}  // namespace motoric::kernels
