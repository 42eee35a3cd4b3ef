#pragma once

#include <deque>

#include "optim/routine.h"
#include "report/metrics.h"

namespace motoric::train {

/// One sample's place in a routine's inputs and outputs.
class Sample {
 public:
  Sample(const optim::Routine& routine, std::size_t index) : routine_(routine), index_(index) {}
  /// Empty if there is no such input.
  std::span<float> operator[](std::string_view input) const { return own(routine_.input(input)); }
  std::span<const float> output(std::string_view name) const { return own(routine_.output(name)); }

 private:
  template <class T>
  std::span<T> own(std::span<T> rows) const {
    const std::size_t size = rows.size() / routine_.input("share").size();
    return rows.subspan(index_ * size, size);
  }

  const optim::Routine& routine_;
  std::size_t index_;
};

/// Writes or reads the sample of this number. Threads call it at once, and it may throw.
using Fill = std::function<void(std::size_t number, const Sample& sample)>;

/// Runs an entry on many samples, and sums its scalar outputs and perhaps the first one's gradient.
///
/// They go through in parts that stay in cache, a part to a thread. The parts' sizes and the order
/// of their sum are fixed, so no bit depends on the team.
class Lanes {
 public:
  /// The entry takes a part. Its input `share` [part] gets each sample's weight in a mean. With one
  /// lane, the whole team works on each part. The variables must outlive this.
  Lanes(const models::Entry& entry, const std::vector<const optim::Variables*>& changing,
        const optim::Variables* trained, std::size_t most_lanes, kernels::Team& team);

  /// The scalar outputs.
  std::vector<std::string> terms() const;
  Metrics operator()(std::size_t samples, const Fill& fill, const Fill& take = {});

  const optim::Variables& gradient() const { return gradient_; }
  std::size_t size() const { return lanes_.size(); }
  const optim::Routine& routine(std::size_t lane = 0) const { return *lanes_[lane].routine; }

 private:
  struct Lane {
    optim::Variables gradient;
    std::optional<optim::Routine> routine;
  };

  void visit(std::size_t first, std::size_t samples, const Fill& work);

  kernels::Team& team_;
  std::deque<Lane> lanes_;
  std::size_t part_size_;
  optim::Variables gradient_;
};

}  // namespace motoric::train
