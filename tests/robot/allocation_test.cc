#include <fmt/core.h>

#include <cstdlib>
#include <new>

#include "fixture.h"
#include "robot/scorer.h"

namespace {
std::size_t allocations = 0;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(std::max<std::size_t>(size, 1));
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace motoric::robot {
namespace {

/// A list with one term of every kind, each with `keys`.
std::string every_term(std::string_view keys) {
  std::string terms = "[";
  for (const TermKind& kind : term_kinds()) {
    terms += fmt::format("{{term: {}, name: gyro, {}{}}},", kind.name, keys,
                         kind.name == "constant" ? ", value: 1" : "");
  }
  return terms + "]";
}

TEST(ControlLoop, NoTermAllocatesInAStepOrAReset) {
  const std::string history = "{length: 3, order: oldest_first, fill: first}";
  const std::size_t before_loading = allocations;
  ControlLoop loop(
      load(preamble, {{"gait", "{frequency: 2, phases: [0, 0.5]}"},
                      {"observation", every_term("noise: 1, lag: 2, history: " + history)},
                      {"observation_history", history},
                      {"reward", every_term("weight: 1")},
                      {"fall", every_term("above: 99")},
                      {"success", every_term("below: 99")}}));
  Scorer scorer(loop.robot());
  Random random(1);
  const Readings readings = random_readings(random);
  const std::size_t before_stepping = allocations;
  ASSERT_GT(before_stepping, before_loading) << "the counter must work";

  for (int step = 0; step < 10; ++step) {
    if (step == 5) loop.reset();
    loop.act(loop.observe(readings, &random).first(3));
    scorer.score(readings, loop.memory());
  }
  EXPECT_EQ(allocations, before_stepping);
}

}  // namespace
}  // namespace motoric::robot
