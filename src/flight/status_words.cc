#include "flight/status_words.h"

namespace motoric {

const char* describe(Mode mode) noexcept { return flight::name_of(mode); }

const char* flight::name_of(Mode mode) noexcept {
  switch (mode) {
    case Mode::damping: return "damping";
    case Mode::ramping: return "ramping";
    case Mode::standing: return "standing";
    case Mode::running: return "running";
    case Mode::fallback: return "fallback";
  }
  return "an unknown mode";
}

const char* describe(Fault fault) noexcept {
  switch (fault) {
    case Fault::none: return "none";
    case Fault::invalid_reading: return "a reading is not valid, or was never written";
    case Fault::stale_reading: return "the readings are too old, or are timed by another clock";
    case Fault::invalid_time: return "the time is not finite, has fallen, or stands still";
    case Fault::missed_deadline: return "too many of the policy's steps were missed";
    case Fault::position: return "a joint is beyond its limits";
    case Fault::velocity: return "a joint is too fast";
    case Fault::tilt: return "the base has tilted too far";
    case Fault::unfamiliar: return "an observation stays far from those of training";
    case Fault::policy: return "the policy gave no action";
  }
  return "an unknown fault";
}

const char* flight::name_of(Fault fault) noexcept {
  switch (fault) {
    case Fault::none: return "none";
    case Fault::invalid_reading: return "invalid_reading";
    case Fault::stale_reading: return "stale_reading";
    case Fault::invalid_time: return "invalid_time";
    case Fault::missed_deadline: return "missed_deadline";
    case Fault::position: return "position";
    case Fault::velocity: return "velocity";
    case Fault::tilt: return "tilt";
    case Fault::unfamiliar: return "unfamiliar";
    case Fault::policy: return "policy";
  }
  return "unknown";
}

}  // namespace motoric
