#pragma once

#include "motoric/scheduler.h"

namespace motoric {

inline const std::vector<std::string> schedule_names{"synchronous", "naive", "rtc", "corrected",
                                                     "confident"};
inline const std::string& name_of(Scheduling schedule) {
  return schedule_names.at(static_cast<std::size_t>(schedule));
}
inline bool needs_module(Scheduling schedule) {
  return schedule == Scheduling::corrected || schedule == Scheduling::confident;
}

/// The actions that a robot has ahead of it, and where a chunk joins them. It knows no threads, and
/// allocates only when it is made.
///
/// A chunk continues from the actions that followed its request. So its rows are counted off by
/// those that were executed or promised, and a hold that nobody planned uses none of them up.
class Timeline {
 public:
  Timeline(const ChunkShape& shape, const SchedulerOptions& options);

  void reset() noexcept;
  /// Whether to ask now for a chunk that will take `delay` steps.
  bool is_due(std::size_t delay) const noexcept;
  void hurry() noexcept { since_request_ = execute_; }

  /// Fills in the request's step and actions, which stay as they are until the next call.
  void ask(std::size_t delay, ChunkRequest& request) noexcept;
  /// Takes the answer to that, and says whether any row of it is still to come.
  bool splice(const ChunkReply& reply) noexcept;
  /// There will be no answer.
  void give_up() noexcept;

  Tick advance() noexcept;

 private:
  std::size_t queued() const { return is_planned_.size(); }
  std::span<const float> hold_action() const;
  void keep_first(std::size_t rows);
  void promise(std::size_t rows);
  void weigh(std::size_t delay);
  void remember(std::span<const float> action);

  Scheduling schedule_;
  std::size_t width_;
  std::size_t max_delay_;
  std::size_t execute_;
  std::size_t max_age_;
  bool stops_;
  std::vector<float> rest_;

  std::vector<float> queue_;
  std::vector<std::uint8_t> is_planned_;  ///< of each row; if not, it is a hold that was promised
  std::vector<float> last_;               ///< the latest action, if there has been one
  std::vector<float> history_;            ///< the latest `max_delay_`
  std::uint64_t step_ = 0;
  bool has_acted_ = false;
  bool has_stopped_ = false;

  std::uint64_t asked_at_ = 0;
  std::size_t since_request_ = 0;  ///< steps
  std::size_t promised_ = 0;       ///< rows from the request on, which its chunk does not replace
  std::size_t taken_ = 0;          ///< rows since then that were promised or planned
  std::vector<float> sent_queue_;
  std::vector<float> sent_history_;
  std::vector<float> sent_weights_;
};

}  // namespace motoric
