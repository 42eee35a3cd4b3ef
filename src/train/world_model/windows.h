#pragma once

#include "train/world_model/step.h"

namespace motoric::train::world_model {

/// The number at place `index` when those below `count` are shuffled by `key`. It needs no table.
std::size_t shuffled(std::size_t index, std::size_t count, std::uint64_t key);

/// A data set's windows, split into those to learn from and those that are held out.
///
/// Neighbours overlap, so whole episodes are held out, and at most one lies on both sides.
class Split {
 public:
  /// Each side gets one window or more, so there must be two.
  Split(std::span<const std::size_t> episode_starts, double training_share, std::uint64_t seed);

  std::size_t training_size() const { return training_size_; }
  std::size_t held_out_size() const { return places_.back() - training_size_; }
  /// Each epoch has another order.
  std::size_t training(std::uint64_t epoch, std::size_t index) const;
  std::size_t held_out(std::size_t index) const { return window_at(training_size_ + index); }

 private:
  std::size_t window_at(std::size_t place) const;

  std::uint64_t seed_;
  // With the episodes shuffled and laid end to end: the place of each, and its first window.
  std::vector<std::size_t> places_{0};
  std::vector<std::size_t> starts_;
  std::size_t training_size_;
};

/// Reads a window into the loss's inputs. With `noise`, what the model sees is augmented; its
/// labels never are.
void load_window(const data::DataSet& data, const Sizes& sizes, std::size_t window,
                 const Sample& sample, Random* noise);

}  // namespace motoric::train::world_model
