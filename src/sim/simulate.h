#pragma once

#include <string>

#include "control/location.h"
#include "core/settings.h"
#include "sim/episodes.h"

namespace motoric::sim {

/// What `motoric sim` is asked for. An empty path is one that was not given.
struct Request {
  Location policy;
  std::string entry;
  std::string expect;  ///< the checkpoint's digest
  std::string task;    ///< by default, the robot file that the checkpoint carries
  std::string scene;
  Overrides overrides;  ///< of the robot file's keys and the policy's settings
  EpisodeOptions episodes;
  std::size_t threads = 1;
  bool sample = false;
  std::string record;
  std::string video;
  std::string log;
  bool view = false;
  Watcher* supervisor = nullptr;  ///< one more watcher, which any thread may call
};

/// Throws if a log is asked of this task, which is a built-in one.
void refuse_log(const Request& request, std::string_view task);

/// Runs a checkpoint's policy on a task, and writes the record and the film that were asked for.
/// Every path and name is checked before the first step.
Summary simulate(const Request& request);

}  // namespace motoric::sim
