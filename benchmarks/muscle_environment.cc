// Measures the task myofullbody: its rate beside bare mj_step, its gain from a second thread, and
// its memory.
//
//     muscle_environment examples/myofullbody/recurrent.yaml

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "kernels/denormals.h"
#include "sim/environments.h"
#include "sim/myo/task.h"

namespace {

using namespace motoric;
using namespace motoric::sim;

constexpr std::size_t many = 2048;
constexpr std::size_t timed_count = 128;
constexpr std::size_t rounds = 50;  // so many steps take each environment through a whole fall

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

struct Stopwatch {
  double wall = 0;
  double processor = 0;  ///< of the calling thread

  template <class Work>
  void time(const Work& work) {
    wall -= seconds_on(CLOCK_MONOTONIC);
    processor -= seconds_on(CLOCK_THREAD_CPUTIME_ID);
    work();
    processor += seconds_on(CLOCK_THREAD_CPUTIME_ID);
    wall += seconds_on(CLOCK_MONOTONIC);
  }
};

std::uint64_t resident_bytes() {
  std::uint64_t size = 0;
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

std::shared_ptr<const myo::World> open_world(const std::string& recipe) {
  robot::LayeredKeys keys(recipe);
  keys.give(parse_yaml(read_text_file(recipe, 1 << 20), recipe));
  myo::KeyReader reader(keys);
  return std::make_shared<const myo::World>(myo::Config(reader), "");
}

/// Times mj_step alone, from the very states and controls of the environments' next step.
void step_bare(const Array& saved, std::span<const float> actions, Scene& scene,
               std::size_t substeps, Stopwatch& watch) {
  const std::size_t muscles = scene.model().nu;
  for (std::size_t i = 0; i < saved.shape()[0]; ++i) {
    auto row = robot::StateExchange::loading(saved.bytes().subspan(i * saved.shape()[1]));
    row(Random(0), std::uint64_t{0}, scene);  // the environment's clock comes first
    for (std::size_t m = 0; m < muscles; ++m)
      scene.data().ctrl[m] = std::clamp(actions[i * muscles + m], -1.0F, 1.0F);
    watch.time([&] {
      for (std::size_t step = 0; step < substeps; ++step) mj_step(&scene.model(), &scene.data());
    });
  }
}

/// The three take turns, so that a change in the machine's load falls on all alike.
void measure_speed(const myo::World& world, const Environments::MakeTask& make) {
  kernels::Team pair(2);
  Environments on_one(make, timed_count, 0, false, kernels::Team::solo());
  Environments on_two(make, timed_count, 0, false, pair);
  Scene scene(world.body.scene(), world.body.options(world.config.physics, myo::Purpose::training));

  Random random(0);
  std::vector<float> actions(timed_count * on_one.action_size());
  Stopwatch bare, one, two;
  for (std::size_t round = 0; round < rounds; ++round) {
    random.fill_normal(actions);
    step_bare(on_one.save(), actions, scene, world.config.physics.substeps, bare);
    one.time([&] { on_one.step(actions); });
    two.time([&] { on_two.step(actions); });
  }
  if (!std::ranges::equal(on_one.observations(), on_two.observations()))
    fail("one thread and two came to different observations");

  constexpr double steps = timed_count * rounds;
  fmt::print("| myofullbody, {} inputs | control steps a second | ratio | target |\n",
             on_one.width());
  fmt::print("| --- | --- | --- | --- |\n");
  fmt::print("| bare `mj_step`, by processor time | {:.0f} | | |\n", steps / bare.processor);
  fmt::print("| the environment, by processor time | {:.0f} | {:.1f}% | 90% |\n",
             steps / one.processor, 100 * bare.processor / one.processor);
  fmt::print("| one thread, by the clock | {:.0f} | | |\n", steps / one.wall);
  fmt::print("| two threads, by the clock | {:.0f} | {:.2f}× | 1.8× |\n\n", steps / two.wall,
             one.wall / two.wall);
}

void measure_memory(const Environments::MakeTask& make) {
  kernels::Team pair(2);
  const std::uint64_t before = resident_bytes();
  Environments environments(make, many, 0, false, pair);
  environments.step(std::vector<float>(many * environments.action_size()));
  fmt::print("{} environments: {} each, and {} for the whole process (target: 8 GB)\n",
             format_count(many), format_bytes((resident_bytes() - before) / many),
             format_bytes(resident_bytes()));
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) fail("usage: muscle_environment RECIPE.yaml");
  const kernels::FlushDenormals as_the_environments_do;
  const auto world = open_world(arguments[1]);
  const auto make = [&] { return std::make_unique<myo::MimicTask>(world, myo::Purpose::training); };
  measure_speed(*world, make);
  measure_memory(make);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
