#include "motoric/loop.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstring>

#include "control/pacer.h"
#include "core/error.h"
#include "motoric/runner.h"

namespace motoric {
namespace {

void check_loop_options(const LoopOptions& options) {
  if (const bool is_sound = options.period >= 1e-6 && options.period <= 3600; !is_sound)
    fail("a loop's period is {}, but must be from 1e-6 to 3600; give it in seconds",
         options.period);
  if (options.priority < 0 || options.priority > 99)
    fail("a loop's priority is {}, but must be from 1 to 99, or 0 for none", options.priority);
  if (options.core < -1 || options.core >= CPU_SETSIZE)
    fail("a loop's core is {}, but must be from 0 to {}, or -1", options.core, CPU_SETSIZE - 1);
}

void raise_priority(int priority, const Notes& notes) {
  const sched_param wanted{.sched_priority = priority};
  if (const int error = pthread_setschedparam(pthread_self(), SCHED_FIFO, &wanted)) {
    notes(fmt::format(
        "the system refuses real-time priority {0} ({1}), so the loop runs without; allow it with "
        "'USER - rtprio {0}' in /etc/security/limits.conf, or with the capability CAP_SYS_NICE",
        priority, std::strerror(error)));
  }
}

void stay_on_core(int core, const Notes& notes) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  if (pthread_setaffinity_np(pthread_self(), sizeof cores, &cores) != 0) {
    notes(fmt::format(
        "the system refuses core {}, so the loop runs on any; `taskset -pc {}` lists those allowed",
        core, getpid()));
  }
}

void lock_all_memory(const Notes& notes) {
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
    notes(fmt::format(
        "the system refuses to lock the memory ({}), so it may be paged out; allow it with 'USER - "
        "memlock unlimited' in /etc/security/limits.conf, or with the capability CAP_IPC_LOCK",
        std::strerror(errno)));
  }
}

}  // namespace

Loop::Loop(const LoopOptions& options) {
  check_loop_options(options);
  impl_ = std::make_unique<Impl>(options.period);
  const Notes notes = or_printed(options.on_note);
  // An ordinary thread's sleep may otherwise last 50 µs longer than it asks.
  prctl(PR_SET_TIMERSLACK, 1UL);
  if (options.lock_memory) lock_all_memory(notes);
  if (options.core >= 0) stay_on_core(options.core, notes);
  if (options.priority > 0) raise_priority(options.priority, notes);
}

Loop::Loop(Loop&&) noexcept = default;
Loop& Loop::operator=(Loop&&) noexcept = default;
Loop::~Loop() = default;

double Loop::wait() noexcept { return impl_->wait({}); }

double Loop::wait(Runner& runner) noexcept {
  return impl_->wait({[](void* it) noexcept { static_cast<Runner*>(it)->warm(); }, &runner});
}

std::uint64_t Loop::missed() const noexcept { return impl_->missed(); }

}  // namespace motoric
