#include "control/timeline.h"

#include <algorithm>
#include <cmath>

namespace motoric {
namespace {

/// Within its capacity.
void append_row(std::vector<float>& rows, std::span<const float> row) {
  for (const float value : row) rows.push_back(value);
}

void drop_first(std::vector<float>& rows, std::size_t values) {
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(values));
}

}  // namespace

Timeline::Timeline(const ChunkShape& shape, const SchedulerOptions& options)
    : schedule_(shape.schedule),
      width_(shape.action_size),
      max_delay_(needs_module(shape.schedule) ? shape.max_delay : 0),
      execute_(options.execute > 0 ? options.execute : (shape.horizon + 1) / 2),
      max_age_(options.max_age),
      stops_(options.when_dry == SchedulerOptions::WhenDry::stop),
      rest_(options.rest) {
  const std::size_t most_rows = max_delay_ + shape.horizon;
  for (std::vector<float>* rows : {&queue_, &sent_queue_, &history_, &sent_history_})
    rows->reserve(most_rows * width_);
  is_planned_.reserve(most_rows);
  sent_weights_.reserve(most_rows);
  last_.reserve(width_);
}

void Timeline::reset() noexcept {
  keep_first(0);
  last_.clear();
  history_.clear();
  step_ = 0;
  has_acted_ = has_stopped_ = false;
}

bool Timeline::is_due(std::size_t delay) const noexcept {
  if (has_stopped_) return false;
  if (schedule_ == Scheduling::synchronous) return queued() == 0;
  return since_request_ >= execute_ || queued() <= delay;
}

void Timeline::ask(std::size_t delay, ChunkRequest& request) noexcept {
  since_request_ = taken_ = 0;
  promise(std::min(delay, max_delay_));
  sent_queue_.assign(queue_.begin(), queue_.end());
  request.step = asked_at_ = step_;
  request.committed = std::span(sent_queue_).first(promised_ * width_);
  if (schedule_ == Scheduling::confident) {
    sent_history_.assign(history_.begin(), history_.end());
    request.executed = sent_history_;
  }
  if (schedule_ == Scheduling::rtc) {
    weigh(delay);
    request.target = sent_queue_;
    request.target_weights = sent_weights_;
  }
}

/// Holds make up the number, where the robot would hold anyway.
void Timeline::promise(std::size_t rows) {
  const bool has_begun = has_acted_ || (queued() > 0 && is_planned_.back() != 0);
  while (queued() < rows && !(stops_ && has_begun) && !hold_action().empty()) {
    append_row(queue_, hold_action());
    is_planned_.push_back(false);
  }
  promised_ = std::min(rows, queued());
}

// Of n rows, the first d weigh 1. The others weigh c·(eᶜ − 1)/(e − 1), with c = (n − i)/(n − d +
// 1).
void Timeline::weigh(std::size_t delay) {
  const std::size_t n = queued();
  sent_weights_.assign(n, 1);
  for (std::size_t i = delay; i < n; ++i) {
    const double c = static_cast<double>(n - i) / static_cast<double>(n - delay + 1);
    sent_weights_[i] = static_cast<float>(c * std::expm1(c) / std::expm1(1.0));
  }
}

bool Timeline::splice(const ChunkReply& reply) noexcept {
  if (has_stopped_) return false;
  const std::size_t begin = std::max(promised_, taken_) - reply.first_step;
  std::size_t end = reply.actions.size() / width_;
  if (schedule_ == Scheduling::synchronous) end = std::min(end, execute_);
  if (begin >= end || (max_age_ > 0 && step_ - asked_at_ > max_age_)) {
    hurry();
    return false;
  }
  keep_first(promised_ - std::min(promised_, taken_));
  append_row(queue_, std::span(reply.actions).subspan(begin * width_, (end - begin) * width_));
  is_planned_.resize(queue_.size() / width_, true);
  return true;
}

void Timeline::give_up() noexcept {
  while (queued() > 0 && is_planned_.back() == 0) keep_first(queued() - 1);
  has_stopped_ |= stops_ && queued() == 0;
  hurry();
}

Tick Timeline::advance() noexcept {
  const bool may_wait = !stops_ || !has_acted_ || schedule_ == Scheduling::synchronous;
  has_stopped_ |= queued() == 0 && !may_wait;
  if (has_stopped_) return {Tick::Kind::stopped, {}};

  ++step_;
  ++since_request_;
  const bool acts = queued() > 0 && is_planned_.front() != 0;
  if (queued() > 0) {
    last_.clear();
    append_row(last_, std::span(queue_).first(width_));
    drop_first(queue_, width_);
    is_planned_.erase(is_planned_.begin());
    // An earlier request may have promised more holds than the latest knows of.
    if (acts || taken_ < promised_) ++taken_;
  } else if (!rest_.empty()) {
    last_.assign(rest_.begin(), rest_.end());
  }
  remember(last_);
  has_acted_ |= acts;
  return {acts         ? Tick::Kind::acting
          : has_acted_ ? Tick::Kind::holding
                       : Tick::Kind::waiting,
          last_};
}

/// For the step after the queue's last; empty if none is known.
std::span<const float> Timeline::hold_action() const {
  if (!rest_.empty()) return rest_;
  return queue_.empty() ? std::span(last_) : std::span(queue_).last(width_);
}

void Timeline::keep_first(std::size_t rows) {
  queue_.resize(rows * width_);
  is_planned_.resize(rows);
}

void Timeline::remember(std::span<const float> action) {
  append_row(history_, action);
  if (history_.size() > max_delay_ * width_) drop_first(history_, width_);
}

}  // namespace motoric
