#include "sim/task_choice.h"

#include "checkpoint/task_files.h"
#include "controller/carried.h"
#include "core/text.h"
#include "sim/myo/config.h"

namespace motoric::sim {

TaskKind choose_task(std::string_view name, const std::optional<Checkpoint>& checkpoint) {
  using enum TaskKind;
  const std::string word = lower_case(trim(name));
  if (!name.empty() || !checkpoint)
    return word == "sled" ? sled : word == "myofullbody" ? myofullbody : robot_file;
  if (controller::carried_file(*checkpoint, task_files::sled)) return sled;
  if (controller::carried_robot_file(*checkpoint)) return robot_file;
  return myo::has_saved_environment(*checkpoint) ? myofullbody : robot_file;
}

}  // namespace motoric::sim
