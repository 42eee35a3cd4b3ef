#include "core/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace motoric {
namespace {

constexpr std::int64_t never = -1;
constexpr std::int64_t echo_ms = 500;

std::atomic<std::int64_t> requested_at_ms = never;
static_assert(decltype(requested_at_ms)::is_always_lock_free);

// What follows runs in a signal handler, on any thread, and makes only the calls that are safe
// there.

std::int64_t now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return std::int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
}

void announce() {
  // Ctrl-C also ends a `tee` that reads our output, and writing to it must not prevent the save.
  std::signal(SIGPIPE, SIG_IGN);
  std::string_view message =
      "\r\x1b[Kinterrupted: the run will save and stop; interrupt again to quit at once\n";
  if (isatty(STDERR_FILENO) == 0) message.remove_prefix(message.find('K') + 1);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
}

void on_signal(int number) {
  const int former_errno = errno;
  const std::int64_t now = now_ms();
  std::int64_t first = never;
  if (requested_at_ms.compare_exchange_strong(first, now)) {
    announce();
  } else if (now - first >= echo_ms) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    _exit(128 + number);  // A container's first process outlives its own signal.
  }
  errno = former_errno;
}

}  // namespace

Interrupt::Interrupt() {
  requested_at_ms = never;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  sigaction(SIGPIPE, nullptr, &former_pipe_);
  sigaction(SIGINT, &action, &former_interrupt_);
  sigaction(SIGTERM, &action, &former_terminate_);
}

Interrupt::~Interrupt() {
  sigaction(SIGINT, &former_interrupt_, nullptr);
  sigaction(SIGTERM, &former_terminate_, nullptr);
  sigaction(SIGPIPE, &former_pipe_, nullptr);
}

bool Interrupt::requested() const { return requested_at_ms != never; }

}  // namespace motoric
