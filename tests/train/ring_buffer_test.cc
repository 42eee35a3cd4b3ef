#include "train/distill/ring_buffer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checkpoint/writer.h"
#include "optim/live_tree.h"
#include "support/support.h"

namespace motoric::train::distill {
namespace {

using test::fails_with;
using Floats = std::vector<float>;
using Table = RingBuffer::Columns<Floats>;

const RingBuffer::Columns<Shape> shapes{Shape{1}, Shape{2}, Shape{3, 5, 1}, Shape{2, 2}};

/// Rows whose elements tell their row's number, their column and their place. Row 0 is all zeros.
Table rows_of(const Floats& numbers) {
  Table table;
  for (std::size_t column = 0; column < table.size(); ++column) {
    for (const float number : numbers) {
      for (std::size_t i = 0; i < element_count(shapes[column]); ++i)
        table[column].push_back(number * static_cast<float>(1 + 100 * column + i));
    }
  }
  return table;
}

/// The rule as the original states it, on the rows' numbers.
struct Ring {
  Floats slots;
  std::size_t ptr = 0;
  std::size_t size = 0;

  void add(const Floats& numbers) {
    for (std::size_t i = 0; i < numbers.size(); ++i) slots[(ptr + i) % slots.size()] = numbers[i];
    ptr = (ptr + numbers.size()) % slots.size();
    size = std::min(size + numbers.size(), slots.size());
  }
};

Floats count_from(std::size_t first, std::size_t count) {
  Floats numbers(count);
  std::iota(numbers.begin(), numbers.end(), static_cast<float>(first));
  return numbers;
}

void add(RingBuffer& buffer, const Floats& numbers) {
  const Table rows = rows_of(numbers);
  buffer.add({rows[0], rows[1], rows[2], rows[3]});
}

void expect_holds(const RingBuffer& buffer, const Ring& ring) {
  const OutputTree tree = buffer.output();
  const auto read = [&]<class T>(std::size_t leaf, T) {
    std::vector<T> values(element_count(tree[leaf].leaf.shape));
    const ByteStream stream = tree[leaf].open();
    // In pieces that end within rows.
    for (std::size_t first = 0; first < values.size(); first += 7) {
      const std::size_t count = std::min<std::size_t>(7, values.size() - first);
      stream(std::as_writable_bytes(std::span(values).subspan(first, count)));
    }
    return values;
  };
  const Table expected = rows_of(ring.slots);
  for (std::size_t column = 0; column < expected.size(); ++column)
    EXPECT_EQ(read(column, 0.0F), expected[column]);
  EXPECT_EQ(read(4, std::uint32_t{})[0], ring.ptr);
  EXPECT_EQ(read(5, std::uint32_t{})[0], ring.size);
}

class RingBufferTest : public testing::Test {
 protected:
  Checkpoint saved(OutputTree tree) {
    const std::filesystem::path path = folder_.path() / std::to_string(count_++);
    save_checkpoint(path, {.items = {{"", std::move(tree)}}});
    return Checkpoint::open(path, [](std::string_view) {});
  }

 private:
  test::ScratchFolder folder_;
  int count_ = 0;
};

TEST_F(RingBufferTest, FollowsTheOriginalsRuleForAnyAdditions) {
  Random random(1);
  for (std::size_t capacity = 1; capacity < 10; ++capacity) {
    RingBuffer buffer(capacity, shapes);
    Ring ring{Floats(capacity)};
    for (std::size_t added = 0; added < 40;) {
      expect_holds(buffer, ring);
      const Floats numbers = count_from(added + 1, random.bits() % (capacity + 3));
      add(buffer, numbers);
      ring.add(numbers);
      added += numbers.size();
    }
  }
}

TEST_F(RingBufferTest, SamplesWholeRowsEvenlyFromThoseInUse) {
  RingBuffer buffer(1'000'000'000, shapes);  // 88 GB, if the empty rows took memory
  add(buffer, count_from(1, 4));
  Table batch = rows_of(Floats(4000));
  Random random(2);
  buffer.sample(random, {batch[0], batch[1], batch[2], batch[3]});
  EXPECT_EQ(batch, rows_of(batch[0]));
  for (const float number : count_from(1, 4))  // 4 standard deviations
    EXPECT_NEAR(static_cast<double>(std::ranges::count(batch[0], number)), 1000, 110);
}

TEST_F(RingBufferTest, ARestoredOneKeepsTheNewestRowsAndReplacesTheOldestNext) {
  for (const std::size_t added : {0, 3, 5, 7}) {
    RingBuffer first(5, shapes);
    add(first, count_from(1, added));
    const Checkpoint checkpoint = saved(first.output());
    for (const std::size_t capacity : {2, 3, 5, 8}) {
      const std::size_t kept = capacity == 5 ? added : std::min({added, capacity, 5UL});
      Ring ring{Floats(capacity)};
      ring.add(count_from(added - kept + 1, kept));
      RingBuffer second(capacity, shapes);
      second.restore(checkpoint);
      add(second, {99});
      ring.add({99});
      expect_holds(second, ring);
    }
  }
}

TEST_F(RingBufferTest, RefusesOneThatCannotBeRight) {
  RingBuffer buffer(5, shapes);
  add(buffer, {1, 2});
  const auto restore = [&](OutputTree tree, const RingBuffer::Columns<Shape>& wanted = shapes) {
    return [checkpoint = saved(std::move(tree)), wanted] {
      RingBuffer(5, wanted).restore(checkpoint);
    };
  };
  EXPECT_TRUE(fails_with(restore(buffer.output(), {shapes[0], shapes[1], shapes[2], Shape{3, 2}}),
                         {"action_chunks", "[5, 2, 2]", "[5, 3, 2]", "restore_buffer"}));
  for (std::int32_t size : {-1, 1, 6}) {
    optim::LiveTree wrong;
    wrong.add(optim::path_of("buffer/size"), size);
    OutputTree tree = buffer.output();
    tree.back() = wrong.output().front();
    EXPECT_TRUE(fails_with(restore(tree), {fmt::format("the size {} and the ptr 2", size)}));
  }
  add(buffer, {NAN});
  EXPECT_TRUE(fails_with(restore(buffer.output()), {"row 2", "not finite"}));
}

}  // namespace
}  // namespace motoric::train::distill
