#pragma once

#include <csignal>

namespace motoric {

/// While it lives, SIGINT or SIGTERM asks the run to save and stop, and says so on standard error.
/// Another ends the process at once, unless it comes within half a second: tools such as timeout
/// and mpirun deliver one signal twice. There may be one such object at a time.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  bool requested() const;

 private:
  struct sigaction former_interrupt_{};
  struct sigaction former_terminate_{};
  struct sigaction former_pipe_{};
};

}  // namespace motoric
