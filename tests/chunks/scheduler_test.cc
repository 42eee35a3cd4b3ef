#include <cmath>

#include "control/source_thread.h"
#include "control/timeline.h"
#include "support/numbers.h"
#include "walker.h"

namespace motoric::test {
namespace {

using enum Scheduling;
using Floats = std::vector<float>;
using Statistics = Scheduler::Statistics;
using WhenDry = SchedulerOptions::WhenDry;

/// Plans from where the committed actions lead.
class Planner final : public ChunkSource {
 public:
  using Hook = std::function<void(const ChunkRequest&, ChunkReply&)>;

  Planner(Scheduling schedule, std::size_t horizon, bool begins_on_arrival, Hook hook)
      : shape_{{{"where", {{2}}}},
               horizon,
               stride_size,
               schedule,
               begins_on_arrival ? 2 * horizon : horizon - 1},
        begins_on_arrival_(begins_on_arrival),
        hook_(std::move(hook)) {}

  const ChunkShape& shape() const override { return shape_; }

  ChunkReply infer(const ChunkRequest& request) override {
    const std::span<const float> where = floats_of(request.inputs[0]);
    const std::size_t committed = request.committed.size() / stride_size;
    const std::size_t first_step = begins_on_arrival_ ? committed : 0;
    float place = where[1] - static_cast<float>(committed - first_step);
    for (std::size_t row = 0; row < committed; ++row)
      place += request.committed[row * stride_size] < 0 ? 0 : 1;
    ChunkReply reply{strides(where[0], place, shape_.horizon, ++chunks_), first_step};
    if (hook_) hook_(request, reply);
    return reply;
  }

 private:
  ChunkShape shape_;
  bool begins_on_arrival_;
  Hook hook_;
  float chunks_ = 0;
};

Walker simulate(Scheduling schedule, SchedulerOptions options, const Planner::Hook& hook = {}) {
  options.rest = standing;
  options.simulated = true;
  return Walker(Scheduler(std::make_unique<Planner>(schedule, 6, true, hook), options));
}

/// A letter for each step: the chunk that it came from, or else '.' to hold and '!' to stop.
std::string trace(Walker walker, std::size_t steps) {
  std::string letters;
  while (letters.size() < steps) {
    const Tick tick = walker.step();
    letters += tick.kind == Tick::Kind::acting    ? static_cast<char>('@' + tick.action[2])
               : tick.kind == Tick::Kind::stopped ? '!'
                                                  : '.';
  }
  return letters;
}

TEST(Schedule, EachModeKeepsItsOwnTime) {
  EXPECT_EQ(trace(simulate(synchronous, {.delay = 0}), 9), "AAABBBCCC");
  EXPECT_EQ(trace(simulate(synchronous, {.execute = 4, .delay = 2}), 14), "..AAAA..BBBB..");
  EXPECT_EQ(trace(simulate(naive, {.delay = 0}), 9), "AAABBBCCC");
  EXPECT_EQ(trace(simulate(naive, {.delay = 2}), 12), "..AAABBBCCCD");
  // A chunk of 6 that takes 4 steps cannot keep up, unless it begins where it arrives.
  EXPECT_EQ(trace(simulate(naive, {.delay = 4}), 16), "....AAAABB..CCCC");
  EXPECT_EQ(trace(simulate(corrected, {.delay = 4}), 16), "....AAAABBBBCCCC");
}

TEST(Schedule, ARobotThatMustNotHoldStopsUntilItIsReset) {
  EXPECT_EQ(trace(simulate(naive, {.delay = 4, .when_dry = WhenDry::stop}), 14), "....AAAABB!!!!");
  EXPECT_EQ(trace(simulate(synchronous, {.delay = 1, .when_dry = WhenDry::stop}), 9), ".AAA.BBB.");
  EXPECT_EQ(trace(simulate(corrected, {.delay = 8, .when_dry = WhenDry::stop}), 16),
            "........AAAAAA!!");
  const auto fail_second = [](const ChunkRequest& request, ChunkReply& /*reply*/) {
    if (request.step > 0) throw std::runtime_error("no route");
  };
  Walker walker = simulate(synchronous, {.delay = 1, .when_dry = WhenDry::stop}, fail_second);
  while (walker.step().kind != Tick::Kind::stopped) continue;
  EXPECT_EQ(walker.scheduler().last_error(), "no route");
  EXPECT_EQ(walker.scheduler().statistics().failures, 1U);
  walker.reset();
  EXPECT_EQ(trace(std::move(walker), 7), ".CCC.!!");
}

TEST(Schedule, AChunkThatIsTooOldIsDropped) {
  EXPECT_EQ(trace(simulate(synchronous, {.delay = 2, .max_age = 2}), 7), "..AAA..");
  EXPECT_EQ(trace(simulate(synchronous, {.delay = 3, .max_age = 2}), 7), ".......");
}

TEST(Schedule, AnInferenceIsAskedToStopWhenItsSchedulerEnds) {
  std::atomic<bool> has_begun = false;
  const auto hang = [&](const ChunkRequest& request, ChunkReply& /*reply*/) {
    has_begun = true;
    while (!request.stop.stop_requested()) std::this_thread::yield();
  };
  Walker walker(Scheduler(std::make_unique<Planner>(naive, 6, true, hang), {.rest = standing}));
  while (!has_begun) ASSERT_EQ(walker.step().kind, Tick::Kind::waiting);
}

TEST(Schedule, WithNoActionForRestingARobotRepeatsItsLast) {
  Scheduler scheduler(std::make_unique<Planner>(synchronous, 2, true, nullptr),
                      {.delay = 1, .simulated = true});
  std::ranges::fill(scheduler.input("where"), 7.0F);
  EXPECT_TRUE(scheduler.tick().action.empty());
  EXPECT_EQ(scheduler.tick().kind, Tick::Kind::acting);
  const Tick held = scheduler.tick();
  EXPECT_EQ(held.kind, Tick::Kind::holding);
  EXPECT_EQ(Floats(held.action.begin(), held.action.end()), (Floats{7, 7, 1}));
}

TEST(Schedule, RealTimeChunkingGetsWhatIsLeftOfTheLastChunk) {
  Floats target;
  Floats weights;
  trace(simulate(rtc, {.execute = 2, .delay = 1},
                 [&](const ChunkRequest& request, ChunkReply& /*reply*/) {
                   target.assign(request.target.begin(), request.target.end());
                   weights.assign(request.target_weights.begin(), request.target_weights.end());
                 }),
        5);
  EXPECT_EQ(target, strides(0, 3, 4, 2));
  const std::array expected{1.0, 0.4875511, 0.1887703, 0.0413240};  // c = 3/4, 2/4 and 1/4
  ASSERT_EQ(weights.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(weights[i], expected[i], 1e-6);
}

TEST(Schedule, AModuleIsToldExactlyWhatWasAndWillBeExecuted) {
  Random random(0);
  for (int trial = 0; trial < 30; ++trial) {
    Floats executed;
    std::vector<std::pair<std::size_t, Floats>> told;  // where it begins, in values
    const std::size_t delay = draw_size(random, 0, 9);
    Walker walker = simulate(
        confident, {.execute = draw_size(random, 1, 6), .delay = delay},
        [&](const ChunkRequest& request, ChunkReply& /*reply*/) {
          EXPECT_EQ(request.committed.size(), delay * stride_size);
          EXPECT_EQ(request.executed.size(), std::min<std::size_t>(request.step, 12) * stride_size);
          Floats rows(request.executed.begin(), request.executed.end());
          std::ranges::copy(request.committed, std::back_inserter(rows));
          told.emplace_back(request.step * stride_size - request.executed.size(), rows);
        });
    for (int step = 0; step < 60; ++step)
      std::ranges::copy(walker.step().action, std::back_inserter(executed));
    told.pop_back();
    ASSERT_GT(told.size(), 4U);
    for (const auto& [begin, rows] : told)
      EXPECT_TRUE(std::ranges::equal(rows, std::span(executed).subspan(begin, rows.size())))
          << trial;
  }
}

TEST(Schedule, HoldsThatOnlyAnEarlierRequestPromisedUseUpNoRows) {
  Timeline timeline({{}, 6, stride_size, corrected, 12}, {.rest = standing});
  ChunkRequest request;
  timeline.ask(5, request);
  ASSERT_TRUE(timeline.splice({strides(0, 0, 6, 1), 5}));
  timeline.ask(1, request);
  for (int step = 0; step < 4; ++step) ASSERT_EQ(timeline.advance().kind, Tick::Kind::waiting);
  ASSERT_TRUE(timeline.splice({strides(0, 0, 6, 2), 1}));
  EXPECT_TRUE(std::ranges::equal(timeline.advance().action, strides(0, 0, 1, 2)));
}

TEST(Schedule, NoRowRunsTwiceOrOutOfOrderOrAtTheWrongStep) {
  Random random(1);
  std::uint64_t expired = 0;
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    const bool is_threaded = trial % 4 == 0;
    const auto schedule = static_cast<Scheduling>(trial % 5);
    const std::size_t horizon = draw_size(random, 2, 12);
    SCOPED_TRACE(testing::Message() << trial << ' ' << name_of(schedule));
    const auto mishap = [own = Random(random.bits()), is_threaded](const ChunkRequest& /*request*/,
                                                                   ChunkReply& reply) mutable {
      if (is_threaded) pause_at_random(own, own.bits() % 6 == 0 ? 4000 : 500);
      const std::uint64_t which = own.bits() % 16;
      if (which == 0) throw std::runtime_error("the connection is lost");
      if (which == 1) reply.actions.back() = NAN;
      if (which == 2) reply.actions.resize(stride_size);
      reply.has_looked = which != 3;
    };
    Walker walker(Scheduler(std::make_unique<Planner>(schedule, horizon, trial % 3 == 0, mishap),
                            {.execute = draw_size(random, 0, horizon),
                             .delay = draw_size(random, 0, 14),
                             .when_dry = trial % 7 == 0 ? WhenDry::stop : WhenDry::hold,
                             .rest = standing,
                             .simulated = !is_threaded}));
    walker.walk(random, is_threaded ? 100 : 0, [](const Statistics& so_far) {
      return so_far.chunks >= 25 && so_far.failures >= 1 && so_far.ticks - so_far.holds >= 25;
    });
    expired += walker.scheduler().statistics().expired;
  }
  EXPECT_GT(expired, 0U);
}

TEST(Schedule, WhatDoesNotFitIsAFailureAndNoAction) {
  const auto error_of = [](const Planner::Hook& hook) {
    Walker walker = simulate(naive, {.delay = 0}, hook);
    EXPECT_EQ(walker.step().kind, Tick::Kind::waiting);
    return walker.scheduler().last_error();
  };
  EXPECT_EQ(error_of([](auto&, ChunkReply& reply) { reply.actions.pop_back(); }),
            "a chunk has 17 values, but must be 1 to 6 rows of 3");
  EXPECT_EQ(error_of([](auto&, ChunkReply& reply) { reply.first_step = 1; }),
            "a chunk begins 1 steps after its request, but only 0 actions were committed");

  const auto planner = [] { return std::make_unique<Planner>(naive, 6, true, nullptr); };
  Scheduler scheduler(planner(), {.delay = 0, .simulated = true});
  EXPECT_EQ(scheduler.tick().kind, Tick::Kind::waiting);
  EXPECT_EQ(scheduler.last_error(), "the input 'where' was never given");
  scheduler.input("where")[0] = 0;
  EXPECT_EQ(scheduler.tick().kind, Tick::Kind::waiting);
  EXPECT_EQ(scheduler.last_error(), "the input 'where' holds NaN or infinity");
  EXPECT_EQ(scheduler.set_prompt(std::string(20'000, ' ')), Status::wrong_size);
  EXPECT_TRUE(fails_with([&] { scheduler.input("were"); }, {"did you mean 'where'"}));
  EXPECT_TRUE(fails_with([&] { Scheduler(planner(), {.execute = 7}); }, {"6 actions", "7"}));
  EXPECT_TRUE(fails_with([&] { Scheduler(planner(), {.rest = {0}}); }, {"3 finite numbers"}));
}

}  // namespace
}  // namespace motoric::test
