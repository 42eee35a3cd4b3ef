#include "train/world_model/windows.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "support/support.h"

namespace motoric::train::world_model {
namespace {

TEST(Shuffled, IsAPermutationOfAnyCountThatChangesWithTheKey) {
  for (const std::size_t count : {1, 2, 3, 4, 15, 16, 17, 1000, 4097}) {
    std::array<std::vector<std::size_t>, 2> orders;
    for (std::size_t i = 0; i < 2 * count; ++i)
      orders[i / count].push_back(shuffled(i % count, count, 100 * (i / count)));
    EXPECT_TRUE(count < 15 || orders[0] != orders[1]);
    EXPECT_EQ(std::set(orders[0].begin(), orders[0].end()).size(), count);
    EXPECT_EQ(std::ranges::max(orders[0]), count - 1);
  }
}

TEST(Shuffled, SpreadsABatchOverTheWholeRange) {
  std::array<int, 10> tenths{};
  for (std::size_t i = 0; i < 1000; ++i) ++tenths[shuffled(i, 1'000'000, 7) / 100'000];
  EXPECT_GT(std::ranges::min(tenths), 65);
}

TEST(Split, GivesEachWindowToOneSideAndSharesOneEpisodeAtMost) {
  Random random(0);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    std::vector<std::size_t> starts{0};
    for (std::size_t episodes = 1 + random.bits() % 12; episodes > 0; --episodes)
      starts.push_back(starts.back() + 2 + random.bits() % 30);
    const Split split(starts, random.uniform(), seed);
    ASSERT_GT(split.training_size() * split.held_out_size(), 0);

    std::set<std::size_t> windows;
    std::array<std::set<std::ptrdiff_t>, 2> episodes;
    const auto note = [&](std::size_t side, std::size_t window) {
      windows.insert(window);
      episodes[side].insert(std::ranges::upper_bound(starts, window) - starts.begin());
    };
    for (std::size_t i = 0; i < split.training_size(); ++i) note(0, split.training(seed, i));
    for (std::size_t i = 0; i < split.held_out_size(); ++i) note(1, split.held_out(i));
    EXPECT_EQ(windows.size(), starts.back());
    EXPECT_EQ(*windows.rbegin(), starts.back() - 1);
    EXPECT_LE(episodes[0].size() + episodes[1].size(), starts.size());
  }
}

}  // namespace
}  // namespace motoric::train::world_model
