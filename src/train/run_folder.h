#pragma once

#include "report/run_lock.h"
#include "train/learner.h"

namespace motoric::train {

/// The folder of a run, locked for as long as this lives.
///
/// Each step has an item `resume`, which holds
///
///     version   1
///     update    the updates done in this run
///     recipe    JSON: the values of the recipe's keys
///
/// and beside them whatever the learner adds.
class RunFolder {
 public:
  /// The newest step of a run that is there.
  struct Earlier {
    static Earlier open(const std::filesystem::path& step);
    std::filesystem::path step;
    Checkpoint resume;
    std::uint64_t update;
    std::string recipe;
  };

  /// Makes the folder. Throws if it cannot be written, is in use, or holds checkpoints of another
  /// trainer.
  explicit RunFolder(std::filesystem::path path);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  /// Removes what it made, if nothing came of it.
  ~RunFolder();

  const std::optional<Earlier>& earlier() const { return earlier_; }

  /// Gives the step's folder. Only the newest `keep` steps stay.
  std::filesystem::path save(Snapshot snapshot, std::uint64_t update, const Recipe& recipe,
                             std::size_t keep) const;

 private:
  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;  ///< the lock's file, and then the folders above it
  std::optional<RunLock> lock_;
  std::optional<Earlier> earlier_;
};

/// The folder of the step that a tree belongs to.
std::filesystem::path step_folder(const Checkpoint& checkpoint);

/// That step's `resume` item, if it has one.
std::optional<Checkpoint> open_resume_item(const std::filesystem::path& step);

}  // namespace motoric::train
