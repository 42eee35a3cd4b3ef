#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "kernels/split.h"

namespace motoric::optim {

/// One process's part of some items.
struct Share {
  std::size_t first;
  std::size_t size;
  std::size_t total;
};

/// The processes that train one model together, each with a copy of it. All must make the same
/// calls in the same order. This class is itself the cluster of one, for which there is nothing to
/// do.
class Cluster {
 public:
  using Counts = std::vector<std::size_t>;

  virtual ~Cluster() = default;
  static Cluster& alone();

  virtual std::size_t size() const { return 1; }
  virtual std::size_t rank() const { return 0; }
  /// The processes on this machine.
  virtual std::size_t neighbours() const { return 1; }
  /// The one that writes and reports.
  bool leads() const { return rank() == 0; }

  Share share_of(std::size_t total, std::size_t owner) const {
    const kernels::Range range = kernels::Split(total, size())[owner];
    return {range.begin, range.size, total};
  }
  Share share_of(std::size_t total) const { return share_of(total, rank()); }

  /// In place. Every process gets the same bits.
  virtual void sum(std::span<float> /*values*/) {}
  virtual void sum(std::span<double> /*values*/) {}
  virtual void broadcast(std::span<std::byte> /*bytes*/, std::size_t /*from*/) {}
  /// Sends `sent_counts[r]` rows to each process r, and receives `received_counts[r]` from it. On
  /// both sides the rows lie in the order of the processes.
  virtual void exchange(std::size_t row_bytes, std::span<const std::byte> sent,
                        const Counts& sent_counts, std::span<std::byte> received,
                        const Counts& received_counts);
  /// Says that this process is done. One that ends without that ends all the others too.
  virtual void leave() {}

  double sum(double value);
  /// Gives each process the leader's.
  double agree(double value);
  std::string agree(std::string text);
};

}  // namespace motoric::optim
