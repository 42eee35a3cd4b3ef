#pragma once

#include "train/ppo/musclemimic/settings.h"

namespace motoric::train::ppo::musclemimic {

/// How far training has come and how far it is to go: the item `metadata` of a checkpoint.
class Budget {
 public:
  /// Reads the counters of the checkpoint that training starts from, if there is one. The
  /// optimiser's schedule stands at `schedule_steps`.
  Budget(const Context& context, const Settings& settings, std::uint64_t schedule_steps);

  /// In this run, from its beginning.
  std::uint64_t updates() const { return updates_; }
  /// Over which the rate's schedule runs.
  std::uint64_t horizon() const { return horizon_; }
  std::uint64_t update_number() const { return now_.update; }
  /// The saved `learning_rate`.
  std::optional<double> saved_rate() const { return saved_rate_; }

  void count_update();
  std::string format_metadata(std::int64_t optimizer_steps, double rate) const;
  /// Where this run began.
  void describe(optim::LiveTree& tree);

 private:
  struct Position {
    std::uint64_t update = 0;
    std::uint64_t timestep = 0;
  };

  void read_metadata(const Checkpoint& start);
  void plan(const Context& context);

  const Settings& settings_;
  Position now_;
  Position first_;
  std::uint64_t first_schedule_update_ = 0;
  std::uint64_t inherited_target_ = 0;  ///< in environment steps; 0 if there is none
  std::uint64_t target_ = 0;
  std::uint64_t updates_ = 0;
  std::uint64_t horizon_ = 0;
  std::optional<double> saved_rate_;
};

}  // namespace motoric::train::ppo::musclemimic
