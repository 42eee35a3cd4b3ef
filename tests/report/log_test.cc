#include "report/log.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/crc32c.h"
#include "core/file.h"
#include "report/csv.h"
#include "support/support.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;
using test::fails_with;
using test::ScratchFolder;
using Scalars = std::vector<std::tuple<std::uint64_t, std::string, float>>;

const std::vector<std::string> columns{"loss", "eval/return"};

std::string read(const fs::path& path) { return read_file(path, 1U << 24U); }
std::string table(const ScratchFolder& folder) { return read(folder.path() / "metrics.csv"); }

/// Resumes after `from`, runs to `to`, and returns the notes.
std::string run(const ScratchFolder& folder, std::optional<std::uint64_t> from, std::uint64_t to) {
  testing::internal::CaptureStderr();
  Log log(folder.path(), columns, from);
  for (std::uint64_t update = from.value_or(0) + 1; update <= to; ++update) {
    Row row{update, 100 * update, {{"loss", 1 / static_cast<double>(update)}}};
    if (update % 2 == 0) row.metrics.push_back({"eval/return", static_cast<double>(update) + 0.5});
    log.append(row, {{"time/speed", 7}});
  }
  log.sync();
  log.plot(columns, "return", "a run");
  return testing::internal::GetCapturedStderr();
}

constexpr std::string_view three_rows =
    "update,steps,loss,eval/return\n1,100,1,\n2,200,0.5,2.5\n3,300,0.33333334,\n";

std::set<fs::path> event_files(const ScratchFolder& folder) {
  std::set<fs::path> files;
  for (const fs::path& path : fs::directory_iterator(folder.path())) {
    if (path.filename().string().starts_with("events.out.tfevents.")) files.insert(path);
  }
  return files;
}

std::string_view take_checked(ByteReader& file, std::uint64_t size) {
  const std::string_view bytes = file.take(size);
  const std::uint32_t crc = crc32c(bytes);
  EXPECT_EQ(file.fixed<std::uint32_t>(), (crc >> 15U | crc << 17U) + 0xa282ead8U);
  return bytes;
}

void read_summary(ByteReader summary, std::uint64_t step, Scalars& scalars) {
  while (!summary.rest().empty()) {
    EXPECT_EQ(summary.varint(), 0x0a);
    ByteReader value(summary.take(summary.varint()));
    EXPECT_EQ(value.varint(), 0x0a);
    const std::string_view tag = value.take(value.varint());
    EXPECT_EQ(value.varint(), 0x15);
    scalars.emplace_back(step, tag, value.fixed<float>());
  }
}

/// Every scalar in the files, with no purging.
Scalars read_scalars(const ScratchFolder& folder) {
  Scalars scalars;
  for (const fs::path& path : event_files(folder)) {
    const std::string bytes = read(path);
    for (ByteReader file(bytes); !file.rest().empty();) {
      ByteReader event(
          take_checked(file, ByteReader(take_checked(file, 8)).fixed<std::uint64_t>()));
      for (std::uint64_t step = 0; !event.rest().empty();) {
        const std::uint64_t key = event.varint();
        const std::uint64_t number = key % 8 == 1 ? event.fixed<std::uint64_t>() : event.varint();
        const std::string_view content = event.take(key % 8 == 2 ? number : 0);
        if (key == 0x10) step = number;
        if (key == 0x2a) read_summary(ByteReader(content), step, scalars);
      }
    }
  }
  return scalars;
}

TEST(Log, TheTableHasTheMetricsAndTheEventsHaveTheTimingsToo) {
  const ScratchFolder folder;
  EXPECT_EQ(run(folder, {}, 3), "");
  EXPECT_EQ(table(folder), three_rows);
  EXPECT_EQ(read_scalars(folder), (Scalars{{100, "loss", 1},
                                           {100, "time/speed", 7},
                                           {200, "loss", 0.5},
                                           {200, "eval/return", 2.5},
                                           {200, "time/speed", 7},
                                           {300, "loss", 1.0F / 3},
                                           {300, "time/speed", 7}}));
}

TEST(Log, ARunKilledAtAnyByteAfterItsCheckpointEndsAsAnUnbrokenOne) {
  const ScratchFolder unbroken;
  run(unbroken, {}, 9);
  const ScratchFolder saved;
  run(saved, {}, 4);
  std::mt19937 random(1);
  const auto tear = [&](const fs::path& path, const fs::path& at_checkpoint) {
    const std::uint64_t least = fs::file_size(at_checkpoint);
    fs::resize_file(path, least + random() % (fs::file_size(path) - least + 1));
  };
  for (int trial = 0; trial < 20; ++trial) {
    const ScratchFolder folder;
    run(folder, {}, 7);
    tear(folder.path() / "metrics.csv", saved.path() / "metrics.csv");
    tear(*event_files(folder).begin(), *event_files(saved).begin());
    EXPECT_EQ(run(folder, 4, 8), "");
    EXPECT_EQ(run(folder, 3 + trial % 6, 9), "");
    EXPECT_EQ(table(folder), table(unbroken));
    EXPECT_EQ(read_scalars(folder), read_scalars(unbroken));
    EXPECT_EQ(read(folder.path() / "curve.svg"), read(unbroken.path() / "curve.svg"));
  }
}

TEST(Log, WithoutACheckpointAllRowsAreDropped) {
  const ScratchFolder folder;
  run(folder, {}, 5);
  EXPECT_EQ(run(folder, {}, 0), "");
  EXPECT_EQ(table(folder), "update,steps,loss,eval/return\n");
  EXPECT_EQ(read_scalars(folder), Scalars{});
}

TEST(Log, AResavedTableIsReadAndKept) {
  for (const std::string_view saved : {
           "\xef\xbb\xbfupdate;steps;loss;eval/return\r\n1;100;1,00;\r\n2;200;5E-01;2,5\r\n",
           "\"update\",\"steps\",\"loss\",\"eval/return\"\r\n1,100,1,\r\n2,200,\"0,5\",2.5",
           "steps\tmine\teval/return\tloss\tupdate\n100\tgood\t\t1\t1\n200\t\t2.5\t0.5\t2\n",
           "update,steps,loss,eval/return\n1,100,1,\n2,200,0.5,2.5\n\nmean,,0.75,2.5\n",
       }) {
    const ScratchFolder folder;
    folder.write("metrics.old-1.csv", "earlier");
    folder.write("metrics.csv", saved);
    EXPECT_NE(run(folder, 2, 3).find("metrics.old-2.csv"), std::string::npos);
    EXPECT_EQ(table(folder), three_rows);
    EXPECT_EQ(read(folder.path() / "metrics.old-1.csv"), "earlier");
    EXPECT_EQ(read(folder.path() / "metrics.old-2.csv"), saved);
  }
}

TEST(Log, WhatCannotBeCarriedOverIsSetAside) {
  for (const auto& [saved, carried] : std::vector<std::pair<std::string, std::string>>{
           {"update,steps,other,loss\n2,200,9,0.5\n", "2,200,0.5,\n"},
           {"update,steps,loss,eval/return\n1,100,1,\n2,200,0.5,2", "1,100,1,\n"},
           {"PK\x03\x04\n\xff\"", ""},
       }) {
    const ScratchFolder folder;
    folder.write("metrics.csv", saved);
    EXPECT_NE(run(folder, 2, 3).find("metrics.old-1.csv"), std::string::npos);
    EXPECT_EQ(table(folder), "update,steps,loss,eval/return\n" + carried + "3,300,0.33333334,\n");
    EXPECT_EQ(read(folder.path() / "metrics.old-1.csv"), saved);
  }
}

TEST(Log, EventsAreCutBackEvenIfTheTableWasDeleted) {
  const ScratchFolder folder;
  run(folder, {}, 5);
  fs::remove(folder.path() / "metrics.csv");
  EXPECT_NE(run(folder, 1, 1).find("missing"), std::string::npos);
  EXPECT_EQ(read_scalars(folder), (Scalars{{100, "loss", 1}, {100, "time/speed", 7}}));
}

TEST(Log, ATableResavedDuringTheRunStillGetsTheLaterRows) {
  const ScratchFolder folder;
  Log log(folder.path(), {"a"}, {});
  log.append({1, 10, {{"a", 0.5}}}, {});
  fs::rename(folder.write("saved", "update;steps;a\r\n1;10;0,5\r\n"),
             folder.path() / "metrics.csv");
  log.append({2, 20, {{"a", 2}}}, {});
  EXPECT_EQ(table(folder), "update,steps,a\n1,10,0.5\n2,20,2\n");
}

TEST(Log, OddNamesAndValuesSurviveResuming) {
  const ScratchFolder folder;
  const std::vector<std::string> names{"=1+1", "a,\"b\"", "c\n"};
  Log(folder.path(), names, {})
      .append({1, 1, {{names[0], -NAN}, {names[1], -HUGE_VAL}, {names[2], 1e-7}}}, {});
  const Log resumed(folder.path(), names, 1);
  EXPECT_EQ(table(folder), "update,steps,'=1+1,\"a,\"\"b\"\"\",c\\x0a\n1,1,nan,-inf,1e-07\n");
  EXPECT_FALSE(fs::exists(folder.path() / "metrics.old-1.csv"));
}

TEST(Log, MistakesAreNamed) {
  const ScratchFolder folder;
  EXPECT_TRUE(fails_with([&] { Log(folder.path(), {"a", "a"}, {}); }, {"two columns", "'a'"}));
  Log log(folder.path(), columns, {});
  log.append({2, 2, {}}, {});
  EXPECT_TRUE(fails_with([&] { log.append({3, 3, {{"los", 1}}}, {}); }, {"did you mean 'loss'"}));
  EXPECT_TRUE(fails_with([&] { log.append({3, 3, {{"loss", 1}, {"loss", 2}}}, {}); }, {"twice"}));
  EXPECT_TRUE(fails_with([&] { log.append({1, 1, {}}, {}); }, {"cannot follow update 2"}));
}

TEST(Csv, AnyFloatReadsBackBitForBit) {
  std::mt19937 random(2);
  std::vector<float> values;
  std::string text = format_csv_header({"x"});
  while (values.size() < 5000) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (!std::isnan(value)) text += format_csv_row({1, 1, {values.emplace_back(value)}});
  }
  const ScratchFolder folder;
  CsvReader reader(folder.write("x.csv", text), {"x"});
  for (const float value : values) ASSERT_EQ(reader.next().value().row.value().cells[0], value);
}

}  // namespace
}  // namespace motoric::train
