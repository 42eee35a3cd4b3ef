#pragma once

#include "core/random.h"
#include "data/demonstrations.h"
#include "openpi/surroundings.h"
#include "train/lanes.h"
#include "train/pi05/hidden_cache.h"
#include "train/pi05/loss.h"

namespace motoric::train::pi05 {

/// Draws samples from episodes, and writes them into a loss's inputs as the policy would see them.
class Batches {
 public:
  struct Draw {
    std::size_t episode;
    std::size_t t;
    std::size_t delay;  ///< Δ
    std::size_t later;  ///< steps to a second frame, fewer than Δ
    bool is_corrected;
    std::uint64_t seed;  ///< of the noise and the time
  };
  using Batch = std::vector<Draw>;
  enum class Side { training, held_out };

  /// Throws unless the episodes fit the policy. `plain_share` of the samples get no condition
  /// tokens. All the arguments must outlive this.
  Batches(const data::Demonstrations& data, const openpi::Surroundings& around, const Setup& setup,
          double plain_share);

  std::size_t frames() const { return starts_.back(); }

  Batch draw(const StageKind& stage, Side side, std::size_t count, Random& random) const;
  /// Computes those hidden states of a batch that the cache lacks, and says how many there were.
  std::size_t complete(HiddenCache& cache, const StageKind& stage, const Batch& batch,
                       const std::function<Lanes&()>& compute) const;
  /// The batch and the cache must outlive the result.
  Fill filler(const Batch& batch, const HiddenCache& cache) const;

 private:
  /// Which rows of a chunk carry loss, and the step for which its first row is meant.
  struct Targets {
    std::size_t origin;
    std::size_t begin;
    std::size_t end;
  };

  void check_fit() const;
  Targets targets_of(const Draw& draw) const;
  std::size_t episode_of(std::size_t frame) const;
  std::vector<double> state_at(const data::Demonstration& episode, std::size_t t) const;
  std::vector<int> tokens_at(const data::Demonstration& episode, std::size_t t) const;
  std::vector<float> actions_from(const data::Demonstration& episode, std::size_t seen,
                                  std::size_t first, std::size_t count) const;
  void fill_observation(const data::Demonstration& episode, std::size_t t,
                        const Sample& sample) const;
  void fill_flow(const Draw& draw, float row_weight, const Sample& sample) const;
  void fill_meanwhile(const Draw& draw, std::size_t skipped, const std::string& ending,
                      const HiddenCache& cache, const Sample& sample) const;

  const data::Demonstrations& data_;
  const openpi::Surroundings& around_;
  const Setup& setup_;
  double plain_share_;
  std::vector<std::size_t> starts_{0};  ///< the first frame of each episode, and last their number
};

}  // namespace motoric::train::pi05
