#pragma once

#include <optional>
#include <string_view>

#include "checkpoint/checkpoint.h"

namespace motoric::sim {

enum class TaskKind { robot_file, sled, myofullbody };

/// What `name` names, or if that is empty, what the checkpoint was trained on. With neither, it is
/// a robot file that the user has yet to give.
TaskKind choose_task(std::string_view name, const std::optional<Checkpoint>& checkpoint);

}  // namespace motoric::sim
