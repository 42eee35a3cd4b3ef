#pragma once

#include <cstddef>
#include <memory>

namespace motoric::kernels {

/// The calling thread, and workers that help it when they can.
///
/// Each thread starts on its own run of the tasks, so that it meets the same weights at each step,
/// and then takes what the others have left. The caller never waits for a worker that has claimed
/// nothing: if another process holds a core, the team is about as fast as a smaller one.
class Team {
 public:
  /// A team of one starts no thread, and its `for_each` is a plain loop.
  explicit Team(std::size_t size);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// A team of one, which any thread may use.
  static Team& solo() noexcept { return solo_team; }

  std::size_t size() const { return size_; }

  /// Calls `task(index, thread)` for each index below `count`, and returns when all are done.
  template <class Task>
  void for_each(std::size_t count, const Task& task) noexcept {
    if (size_ == 1 || count == 1) {
      for (std::size_t index = 0; index < count; ++index) task(index, 0);
      return;
    }
    share(count, &task, [](const void* context, std::size_t index, std::size_t thread) {
      (*static_cast<const Task*>(context))(index, thread);
    });
  }

 private:
  class Crew;
  using Call = void (*)(const void* context, std::size_t index, std::size_t thread);

  constexpr Team() noexcept;
  void share(std::size_t count, const void* context, Call call) noexcept;

  static Team solo_team;

  std::size_t size_ = 1;
  std::unique_ptr<Crew> crew_;
};

/// The team, unless so few multiplications take less time than handing some to another core.
inline Team& team_for(std::size_t multiplications, Team& team) {
  return multiplications >= 1 << 15 ? team : Team::solo();
}

}  // namespace motoric::kernels
