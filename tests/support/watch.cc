#include "support/watch.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <stdexcept>

namespace {
std::atomic<std::size_t> heap_calls = 0;
std::atomic<std::size_t> locks = 0;
}  // namespace

// The sanitizer has its own heap, with hooks. Without it, these take the place of the C library's
// functions in the whole program, and operator new goes through them.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MOTORIC_SANITIZED
#endif
#endif
#if defined(MOTORIC_SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MOTORIC_HEAP_HOOKS
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
#pragma GCC visibility push(default)
extern "C" {
#ifdef MOTORIC_HEAP_HOOKS
void __sanitizer_malloc_hook(const volatile void*, std::size_t) { ++heap_calls; }
void __sanitizer_free_hook(const volatile void*) { ++heap_calls; }
#else
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept { return ++heap_calls, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++heap_calls, __libc_calloc(count, size);
}
void* realloc(void* block, std::size_t size) noexcept {
  return ++heap_calls, __libc_realloc(block, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++heap_calls, __libc_memalign(alignment, size);
}
int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  return (*block = aligned_alloc(alignment, size)) == nullptr ? ENOMEM : 0;
}
void free(void* block) noexcept { ++heap_calls, __libc_free(block); }

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto next =
      reinterpret_cast<decltype(&pthread_mutex_lock)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  return ++locks, next(mutex);
}
#endif
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-*)

namespace motoric::test {

#ifdef MOTORIC_HEAP_HOOKS
const bool sees_locks = false;
#else
const bool sees_locks = true;
#endif

namespace {

constexpr int cannot_watch = 99;

bool forbid_all_calls_but_exit(bool may_wake) {
  constexpr unsigned operation = offsetof(seccomp_data, args) + sizeof(seccomp_data::args[0]);
  std::array<sock_filter, 8> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, operation),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FUTEX_WAKE_PRIVATE, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, may_wake ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

}  // namespace

Conduct watch(const std::function<bool()>& work, bool may_wake) {
  const pid_t child = fork();
  if (child == 0) {
    if (!forbid_all_calls_but_exit(may_wake)) _exit(cannot_watch);
    heap_calls = locks = 0;
    const Conduct result = work() ? Conduct::clean : Conduct::gave_false;
    syscall(SYS_exit_group, heap_calls > 0 ? Conduct::used_the_heap
                            : locks > 0    ? Conduct::took_a_lock
                                           : result);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("fork failed");
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS) return Conduct::called_the_system;
  if (!WIFEXITED(status)) throw std::runtime_error("the watched process crashed");
  if (WEXITSTATUS(status) == cannot_watch)
    throw std::runtime_error("this kernel has no seccomp filters");
  return static_cast<Conduct>(WEXITSTATUS(status));
}

}  // namespace motoric::test
