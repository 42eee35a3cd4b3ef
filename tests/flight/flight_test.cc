#include <algorithm>
#include <thread>
#include <utility>

#include "core/error.h"
#include "core/file.h"
#include "flight/byte_queue.h"
#include "flight/mcap.h"
#include "support/numbers.h"
#include "support/support.h"

namespace motoric::flight {
namespace {

using test::fails_with;

TEST(ByteQueue, ItemsOfAnySizeArriveWholeAndInOrder) {
  constexpr int count = 5000;
  ByteQueue queue(500);
  const auto item = [](Random& random) {
    return std::string(test::draw_size(random, 1, 200), static_cast<char>(random.bits()));
  };
  std::jthread writer([&] {
    Random random(1);
    for (int i = 0; i < count; ++i) {
      const std::string text = item(random);
      char* room = nullptr;
      while ((room = queue.reserve(text.size())) == nullptr) std::this_thread::yield();
      text.copy(room, text.size());
      queue.push();
    }
  });
  Random random(1);
  for (int seen = 0; seen < count; std::this_thread::yield()) {
    queue.drain([&](std::string_view text) {
      EXPECT_EQ(text, item(random)) << seen;
      ++seen;
    });
  }
}

TEST(ByteQueue, AFullOneRefusesAndLosesNothing) {
  ByteQueue queue(64);
  for (int i = 0; i < 4; ++i) {
    *queue.reserve(1) = 'a';
    queue.push();
  }
  EXPECT_EQ(queue.reserve(1), nullptr);
  std::string all;
  queue.drain([&](std::string_view text) { all += text; });
  EXPECT_EQ(all, "aaaa");
  EXPECT_EQ(queue.reserve(100), nullptr);
}

class Mcap : public testing::Test {
 protected:
  struct Content {
    std::vector<std::string> messages;
    bool is_finished = false;
  };

  /// Twelve messages, in chunks of three.
  std::string write(bool finishes) {
    mcap::Writer writer(folder.path() / "log.mcap",
                        {{"/even", "a/msg/A", ""}, {"/odd", "a/msg/B", ""}});
    for (std::size_t i = 0; i < 12; ++i) {
      writer.add(i % 2, {i, "message " + std::to_string(i)});
      sent.push_back((i % 2 == 0 ? "/even message " : "/odd message ") + std::to_string(i));
      if (i % 3 == 2) writer.flush();
    }
    if (finishes) writer.finish();
    return read_file(folder.path() / "log.mcap", 1 << 20);
  }

  Content read(std::string_view bytes) const {
    Content content;
    const auto take = [&](std::string_view topic, const mcap::Message& message) {
      content.messages.push_back(std::string(topic) + " " + std::string(message.data));
    };
    content.is_finished = mcap::read(folder.write("copy.mcap", bytes), {.message = take});
    return content;
  }

  bool is_a_beginning(const Content& content) const {
    return content.messages.size() <= sent.size() &&
           std::equal(content.messages.begin(), content.messages.end(), sent.begin());
  }

  test::ScratchFolder folder;
  std::vector<std::string> sent;
};

TEST_F(Mcap, AFinishedFileGivesAllBack) {
  const Content content = read(write(true));
  EXPECT_TRUE(content.is_finished);
  EXPECT_EQ(content.messages, sent);
}

TEST_F(Mcap, AFileCutAnywhereGivesItsWholeChunksEvenIfZerosFollow) {
  const std::string bytes = write(false);
  std::size_t most = 0;
  for (std::size_t size = mcap::magic.size(); size <= bytes.size(); ++size) {
    const Content content = read(bytes.substr(0, size));
    ASSERT_FALSE(content.is_finished);
    ASSERT_TRUE(is_a_beginning(content) && content.messages.size() % 3 == 0) << size;
    ASSERT_GE(content.messages.size(), std::exchange(most, content.messages.size()));
    const Content padded = read(bytes.substr(0, size) + std::string(600, '\0'));
    ASSERT_TRUE(is_a_beginning(padded) && padded.messages.size() >= most) << size;
  }
  EXPECT_EQ(most, sent.size());
}

TEST_F(Mcap, NoFlippedBitChangesAMessage) {
  const std::string bytes = write(true);
  const std::size_t first_chunk = bytes.find("zstd");
  std::size_t refused = 0;
  for (std::size_t at = first_chunk; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << at % 8));
    try {
      for (const std::string& message : read(damaged).messages)
        ASSERT_EQ(std::ranges::count(sent, message), 1) << at;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100U);
}

TEST_F(Mcap, AnotherFileIsNeitherOverwrittenNorRead) {
  const std::filesystem::path path = folder.write("notes.mcap", "not a log at all");
  EXPECT_TRUE(fails_with([&] { mcap::Writer(path, {}); }, {"notes.mcap", "never overwritten"}));
  EXPECT_TRUE(fails_with([&] { mcap::read(path, {}); }, {"notes.mcap", "no MCAP file"}));
}

}  // namespace
}  // namespace motoric::flight
