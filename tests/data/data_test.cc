#include <algorithm>
#include <thread>

#include "core/random.h"
#include "data/data_set.h"
#include "data/episode_writer.h"
#include "data/jpeg.h"
#include "support/support.h"

namespace motoric::data {
namespace {

namespace fs = std::filesystem;
using test::fails_with;
using Floats = std::vector<float>;

const Columns one_joint{.proprio = {{"angle", {1}}}, .actions = 1, .commands = 1};

/// Row t observes 100 + t, and its other signals count likewise from 200, 300, 400 and 500.
void add_episode(EpisodeWriter& writer, std::size_t steps, bool fell) {
  for (std::size_t step = 0; step < steps; ++step) {
    const auto t = static_cast<float>(step);
    writer.add({1, {{{100 + t}, {}, {200 + t}, {300 + t}, {400 + t}, {500 + t}, {1}}}});
  }
  writer.end_episode(fell);
}

/// Of `one_joint`.
struct Seen {
  Seen(const DataSet& set, std::size_t window, std::size_t h, std::size_t t)
      : proprio(h + t + 1), actions(h + t), commands(t + 1), rewards(t), values(t), flags(t) {
    set.read(window, {proprio, {}, actions, commands, rewards, values, flags});
  }

  Floats proprio, actions, commands, rewards, values, flags;
};

class Data : public testing::Test {
 protected:
  DataSet open(std::size_t history, std::size_t horizon) const {
    return DataSet({file_, history, horizon, work_});
  }

  test::ScratchFolder scratch_;
  fs::path file_ = scratch_.path() / "episodes.hdf5";
  fs::path work_ = scratch_.path() / "work";
};

TEST_F(Data, PaddedWindowsBeginWithAControllersResetAndReachTheEnd) {
  Random random(1);
  for (int trial = 0; trial < 6; ++trial) {
    const std::size_t h = random.bits() % 30;
    const std::size_t t = 1 + random.bits() % 8;
    const std::size_t steps = t + 1 + random.bits() % 9;
    EpisodeWriter writer(file_, make_system("arm", one_joint), true);
    add_episode(writer, steps, false);
    writer.commit();

    const DataSet set = open(h, t);
    ASSERT_EQ(set.windows(), steps - t);
    const Seen first(set, 0, h, t);
    EXPECT_EQ(std::ranges::count(first.proprio, 100), h + 1);
    EXPECT_EQ(std::ranges::count(first.actions, 0), h);
    EXPECT_EQ(first.actions[h], 200);
    EXPECT_EQ(first.commands[0], 300);
    EXPECT_EQ(first.rewards[0], 400);
    EXPECT_EQ(first.values[0], 501);
    EXPECT_EQ(Seen(set, steps - t - 1, h, t).proprio.back(), 99 + steps);
  }
}

TEST_F(Data, AFallIsMetAtEachPlaceOfAWindowAndNothingChangesAfterIt) {
  EpisodeWriter writer(file_, make_system("arm", one_joint), true);
  add_episode(writer, 4, true);
  writer.commit();

  const DataSet set = open(1, 3);
  ASSERT_EQ(set.windows(), 3);
  EXPECT_EQ(Seen(set, 0, 1, 3).proprio, (Floats{100, 100, 101, 102, 103}));
  const Seen last(set, 2, 1, 3);
  EXPECT_EQ(last.proprio, (Floats{101, 102, 103, 103, 103}));
  EXPECT_EQ(last.actions, (Floats{201, 202, 203, 202}));
  EXPECT_EQ(last.rewards, (Floats{402, 403, 403}));
}

TEST_F(Data, AnEpisodeOfManyBlocksComesBackWhole) {
  const Columns wide{.proprio = {{"a", {30'000}}, {"b", {1}}}, .actions = 1};
  const std::size_t steps = 2 * rows_per_block(wide) + 3;
  EpisodeWriter writer(file_, make_system("arm", wide), true);
  for (std::size_t t = 0; t < steps; ++t)
    writer.add({1, {{Floats(wide.proprio_size(), static_cast<float>(t)), {}, {0}}}});
  writer.commit();

  const DataSet set = open(0, steps - 1);
  EXPECT_FALSE(set.missing_labels().empty());
  Floats seen(steps * wide.proprio_size());
  set.read(0, {.proprio = seen});
  for (std::size_t t = 0; t < steps; ++t) {
    EXPECT_EQ(seen[t * wide.proprio_size()], t);
    EXPECT_EQ(seen[(t + 1) * wide.proprio_size() - 1], t);
  }
}

TEST_F(Data, ThreadsReadNumbersAndFramesAtOnce) {
  Columns columns = one_joint;
  columns.cameras = {"left", "right"};
  columns.images = {2, 8, 8, 3};
  const auto grey = [](std::size_t level) {
    return encode_jpeg(std::vector<std::uint8_t>(192, static_cast<std::uint8_t>(level)), 8, 8);
  };
  EpisodeWriter writer(file_, make_system("arm", columns), true);
  for (std::size_t t = 0; t < 40; ++t)
    writer.add({1, {{{static_cast<float>(t)}, {}, {0}, {0}}}, {{grey(t)}, {grey(100 + t)}}});
  writer.commit();

  const DataSet set = open(0, 1);
  const auto read_all = [&] {
    Floats proprio(2);
    Floats pixels(2 * columns.extero_size());
    for (std::size_t t = 0; t < set.windows(); ++t) {
      set.read(t, {proprio, pixels});
      EXPECT_EQ(proprio[1], t + 1);
      EXPECT_EQ(pixels.front(), t);
      EXPECT_EQ(pixels.back(), 101 + t);
    }
  };
  const std::jthread other(read_all);
  read_all();
}

TEST_F(Data, AnUnfinishedFileIsNeverTakenForEpisodes) {
  {
    EpisodeWriter writer(file_, make_system("arm", one_joint), true);
    add_episode(writer, 20, false);
    EXPECT_TRUE(fails_with([&] { DataSet({scratch_.path(), 1, 1, work_}); }, {"has no .hdf5"}));
  }
  EXPECT_TRUE(fs::is_empty(scratch_.path()));
}

TEST_F(Data, MisuseAndDamageAreErrors) {
  EpisodeWriter writer(file_, make_system("arm", one_joint), true);
  add_episode(writer, 20, false);
  writer.commit();
  const DataSet set = open(1, 2);
  EXPECT_TRUE(fails_with([&] { Seen(set, 18, 1, 2); }, {"has 18 windows"}));
  EXPECT_TRUE(fails_with([&] { Seen(set, 0, 2, 2); }, {"room for 5 values"}));

  fs::resize_file(work_ / "processed_data_arm_H-1_T-2/acts.hdf5", 100);
  EXPECT_TRUE(fails_with([&] { Seen(set, 0, 1, 2); }, {"acts.hdf5", "shrank"}));
  EXPECT_TRUE(fails_with([&] { open(1, 2); }, {"acts.hdf5", "made again from the episodes"}));
}

// The fixture is of two padded episodes of `add_episode`, with 6 rows and then 4 that fell.
TEST_F(Data, FilesOfVersion1StillOpen) {
  const fs::path fixture = test::source_path("tests/fixtures/episodes_v1");
  for (const char* name : {"raw_data.hdf5", "processed"}) {
    const DataSet set({fixture / name, 1, 3, work_});
    EXPECT_TRUE(std::ranges::equal(set.episode_starts(), std::array{0U, 3U, 6U})) << name;
    EXPECT_EQ(set.columns().proprio[0].name, "angle");
    EXPECT_TRUE(set.missing_labels().empty());
    EXPECT_EQ(Seen(set, 5, 1, 3).proprio, (Floats{101, 102, 103, 103, 103}));
  }
}

TEST(System, ItsTextGivesBackAnyColumns) {
  const Columns columns{.proprio = {{"it's: 1", {3}, 1e-5}, {"null", {1}}},
                        .extero = {{"height_scan", {21, 15}, 0.02}},
                        .actions = 12};
  const System system = make_system("../go 2", columns);
  EXPECT_EQ(describe(system.columns), describe(columns));
  EXPECT_EQ(system.columns.proprio[0].noise, 1e-5);
  EXPECT_EQ(system.name, "___go_2");
}

TEST(System, AMistakeIsNamedWithItsLine) {
  const auto parse = [](const std::string& entry) {
    return [=] { parse_system("actions: [a]\nproprio_obs:\n  types: [" + entry + "]", "s.yaml"); };
  };
  EXPECT_TRUE(fails_with(parse("{name: a}"), {"s.yaml:3", "'dim' is missing"}));
  EXPECT_TRUE(fails_with(parse("{name: a, dim: 0}"), {"s.yaml:3", "'0' is no size"}));
  EXPECT_TRUE(fails_with(parse("{name: a, dim: 1, noise: '0,1'}"), {"write 0.1"}));
  EXPECT_TRUE(fails_with(parse("{name: a, dim: [9999, 9999]}"), {"from 1 to 1,048,576"}));
}

}  // namespace
}  // namespace motoric::data
