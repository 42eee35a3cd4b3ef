#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <thread>

#include "motoric/motoric.h"
#include "support/tree_file.h"
#include "support/watch.h"

namespace motoric {
namespace {

using test::Conduct;
using test::watch;

TEST(Watch, NoticesEachFault) {
  EXPECT_EQ(watch([] { return true; }), Conduct::clean);
  EXPECT_EQ(watch([] { return false; }), Conduct::gave_false);
  EXPECT_EQ(watch([] { return getppid() > 0; }), Conduct::called_the_system);
  std::mutex mutex;
  const auto lock = [&] { return std::unique_lock(mutex).owns_lock(); };
  lock();
  EXPECT_EQ(watch(lock), test::sees_locks ? Conduct::took_a_lock : Conduct::clean);

  // An allocation inside the library. The first one leaves the heap with a block to give again.
  const Runner runner(
      Policy::open(test::TreeFile::of_family("recurrent_ppo").save(), {"", {}, [](auto) {}}));
  const auto allocate = [&] { return runner.snapshot(), true; };
  allocate();
  EXPECT_EQ(watch(allocate), Conduct::used_the_heap);
}

class RealTime : public testing::TestWithParam<std::pair<const char*, const char*>> {};

INSTANTIATE_TEST_SUITE_P(
    Entries, RealTime,
    testing::Values(std::pair{"brax_ppo", "act"}, std::pair{"brax_ppo", "value"},
                    std::pair{"mlp_ppo", "act"}, std::pair{"residual_ppo", "act"},
                    std::pair{"recurrent_ppo", "act"}, std::pair{"recurrent_ppo", "unroll"},
                    std::pair{"distill", "act"}, std::pair{"distill", "denoise"},
                    std::pair{"distill", "relay"}, std::pair{"distill", "teacher"},
                    std::pair{"world_model", "act"}, std::pair{"world_model", "plan"},
                    std::pair{"world_model", "predict"}, std::pair{"world_model", "encode"},
                    std::pair{"manipulation", "act"}, std::pair{"foresight", "predict"},
                    std::pair{"foresight", "reduce"}));

TEST_P(RealTime, NoStepFromTheFirstOnAllocatesOrCallsTheSystem) {
  const auto [family, entry] = GetParam();
  const Policy policy = Policy::open(test::TreeFile::of_family(family).save(),
                                     {entry, test::small_settings(family), [](auto) {}});
  Runner runner(policy, {.max_sizes = {{"batch", 2}}, .sample = true});
  for (const Port& port : policy.inputs()) {
    if (port.type == Port::Type::uint8) runner.input_bytes(port.name);
    if (port.type == Port::Type::float32 && port.role == Port::Role::data) {
      std::ranges::fill(runner.input(port.name), 1.0F);
    }
  }
  Snapshot snapshot = runner.snapshot();
  std::vector<float> observation(2 * policy.observation_size(), 0.5F);
  std::vector<float> action(2 * policy.action_size());

  EXPECT_EQ(watch([&] {
              bool went_well = runner.step(observation, action) == Status::ok;
              went_well &= runner.snapshot(snapshot) == Status::ok;
              went_well &= runner.resize("batch", 1) == Status::ok;
              went_well &= runner.step() == Status::ok;
              runner.input(policy.inputs()[0].name)[0] = NAN;
              went_well &= runner.step() == Status::non_finite_input;
              runner.reset();
              went_well &= runner.reset(0) == Status::ok;
              return went_well && runner.restore(snapshot) == Status::ok;
            }),
            Conduct::clean);
}

/// Through the public interface alone, as a user's own source would be.
class Ones final : public ChunkSource {
 public:
  explicit Ones(Scheduling schedule) : shape_{{{"state", {{3}}}}, 8, 2, schedule, 5} {}
  const ChunkShape& shape() const override { return shape_; }
  ChunkReply infer(const ChunkRequest& /*request*/) override { return {std::vector(16, 1.0F)}; }

 private:
  ChunkShape shape_;
};

TEST(RealTimeScheduler, NoTickAllocatesOrWaits) {
  using enum Scheduling;
  for (const Scheduling schedule : {synchronous, naive, rtc, corrected, confident}) {
    Scheduler scheduler(std::make_unique<Ones>(schedule), {.delay = 3, .rest = {0, 0}});
    std::ranges::fill(scheduler.input("state"), 0.0F);
    ASSERT_EQ(scheduler.tick().kind, Tick::Kind::waiting);

    // The watched process has no thread that infers: it splices one chunk, asks, and runs dry.
    const auto play = [&] {
      bool went_well = scheduler.set_prompt(
                           std::string_view("a prompt too long to be kept inline")) == Status::ok;
      std::size_t rows = 0;
      for (int step = 0; step < 20; ++step) rows += scheduler.tick().kind == Tick::Kind::acting;
      went_well &= rows >= 4 && scheduler.tick().kind == Tick::Kind::holding;
      scheduler.reset();
      return went_well && !scheduler.wants_observation();
    };
    Conduct conduct = Conduct::gave_false;
    for (int tries = 0; conduct == Conduct::gave_false && tries < 1000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // for the first chunk
      conduct = watch(play, true);
    }
    EXPECT_EQ(conduct, Conduct::clean);
  }
}

TEST(RealTimeAdapter, NeitherOffersNorNewWeightsAllocateOrCallTheSystem) {
  Adapter adapter(test::TreeFile::of_family("distill").save(),
                  {.policy = {.on_note = [](auto) {}}, .queue_size = 1});
  Runner& runner = adapter.runner();
  const std::span<float> depth = runner.input("depth");
  std::ranges::fill(depth, 1.0F);
  std::ranges::fill(runner.input("proprio"), 1.0F);
  const std::vector<float> measured{1, 2};
  ASSERT_EQ(adapter.offer(depth, measured), Status::ok);
  adapter.wait();

  // The watched process has no learning thread, so its queue stays full.
  EXPECT_EQ(watch([&] {
              bool went_well = adapter.take_weights() && adapter.progress().samples == 1;
              went_well &= runner.step() == Status::ok;
              went_well &= adapter.offer(depth, measured) == Status::ok;
              went_well &= adapter.offer(depth, measured) == Status::queue_full;
              return went_well && !adapter.take_weights();
            }),
            Conduct::clean);
}

}  // namespace
}  // namespace motoric
