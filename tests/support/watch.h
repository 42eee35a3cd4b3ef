#pragma once

#include <functional>

namespace motoric::test {

enum class Conduct { clean, gave_false, used_the_heap, took_a_lock, called_the_system };

/// False under a sanitizer, which takes the mutexes over.
extern const bool sees_locks;

/// Runs `work` in a child process in which every use of the heap or of a mutex is counted, and the
/// kernel ends the process at its first system call. If it `may_wake`, waking a thread does not
/// count.
Conduct watch(const std::function<bool()>& work, bool may_wake = false);

}  // namespace motoric::test
