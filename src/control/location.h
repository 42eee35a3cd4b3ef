#pragma once

#include <optional>
#include <string>

#include "checkpoint/checkpoint.h"

namespace motoric {

/// Where a policy is: in a checkpoint, or behind a server. The checkpoint is opened once, so all
/// that is read of it comes from one step, even while a run adds others.
struct Location {
  /// Takes a path, or what begins as "ws://" does.
  explicit Location(std::string path_or_url, const Notes& notes = {});

  bool is_server() const { return !checkpoint; }
  /// Whether it is a checkpoint that takes a robot's observation, and no entry's inputs. π0.5 and
  /// π0 do, unless an entry is named.
  bool takes_observation(std::string_view entry) const;
  /// Whether the policy can act only through a scheduler.
  bool needs_schedule(std::string_view entry) const {
    return is_server() || takes_observation(entry);
  }
  /// Throws for a server.
  const Checkpoint& local() const;

  std::string name;  ///< as it was given
  std::optional<Checkpoint> checkpoint;
};

}  // namespace motoric
