// A scheduler behind our server, on a connection that is slow, breaks, and goes away.

#include <nlohmann/json.hpp>

#include <future>

#include "serve/net/server.h"
#include "walker.h"

namespace motoric::test {
namespace {

constexpr double timeout_seconds = 0.1;

class Unreliable final : public serve::Service {
 public:
  wire::Message describe() const override {
    const auto port = [](const char* name, const Shape& shape) {
      return Json{{name, {{"shape", shape}, {"dtype", "float32"}}}};
    };
    return wire::Message()
        .count(wire::version_key, version)
        .text("entry", entry)
        .json("inputs", port("where", {2}))
        .json("outputs", port("actions", {8, stride_size}));
  }
  std::size_t max_batch() const override { return 1; }

  void answer(std::span<serve::Exchange> exchanges) override {
    if (exchanges.empty()) return;  // Its client has gone.
    serve::Exchange& exchange = exchanges[0];
    const std::vector<double> where = exchange.request.numbers("where", {2});
    const std::uint64_t mishap = is_reliable ? 2 : random_.bits() % 25;
    pause_at_random(random_, 2000);
    if (mishap == 0)
      std::this_thread::sleep_for(std::chrono::duration<double>(1.2 * timeout_seconds));
    if (mishap == 1) exchange.refusal = "not now";
    exchange.reply.array(
        "actions", {8, stride_size},
        strides(static_cast<float>(where[0]), static_cast<float>(where[1]), 8, ++chunks_));
  }

  std::string entry = "act";
  std::size_t version = 1;
  bool is_reliable = false;

 private:
  Random random_{2};
  float chunks_ = 0;
};

class Remote : public testing::Test {
 protected:
  void SetUp() override { start(); }
  void TearDown() override { stop(); }

  void start() {
    server_.emplace(options);
    options.port = server_->port();
    std::promise<void> ready;
    thread_ = std::thread([&] { server_->run(service, [&] { ready.set_value(); }); });
    ready.get_future().wait();
  }

  void stop() {
    server_->stop();
    thread_.join();
    server_.reset();
  }

  /// A busy machine may miss so short a timeout.
  Walker connect(Scheduling schedule) {
    for (int tries = 0;; ++tries) {
      try {
        return Walker(Scheduler(
            open_chunk_source(url(), {.schedule = schedule, .timeout_seconds = timeout_seconds}),
            {.rest = standing}));
      } catch (const Error&) {
        if (tries == 100) throw;
      }
    }
  }

  std::string url() const { return "ws://127.0.0.1:" + std::to_string(options.port); }

  void walk_until_it_says(Walker& walker, std::string_view phrase) {
    walker.walk(random, 500, [&](const auto& /*so_far*/) {
      return walker.scheduler().last_error().find(phrase) != std::string::npos;
    });
  }

  Unreliable service;
  serve::ServerOptions options{.port = 0};
  Random random{3};

 private:
  std::optional<serve::Server> server_;
  std::thread thread_;
};

TEST_F(Remote, NoLateOrLostReplyGivesAWrongRow) {
  for (const Scheduling schedule : {Scheduling::synchronous, Scheduling::naive}) {
    Walker walker = connect(schedule);
    walk_until_it_says(walker, "timed out");
    walk_until_it_says(walker, "not now");
    stop();
    walk_until_it_says(walker, "failed while connecting");
    start();
    const Scheduler::Statistics before = walker.scheduler().statistics();
    walker.walk(random, 500, [&](const Scheduler::Statistics& so_far) {
      return so_far.ticks - so_far.holds > before.ticks - before.holds + 100;
    });
  }
}

TEST_F(Remote, AnotherPolicyAtTheSameAddressIsNotObeyed) {
  Walker walker = connect(Scheduling::naive);
  stop();
  service.entry = "other";
  start();
  walk_until_it_says(walker, "another policy");
  EXPECT_EQ(walker.scheduler().statistics().chunks, 0U);
}

TEST_F(Remote, ALinkThatTheServerDroppedAsIdleIsMadeAnew) {
  stop();
  options.limits.idle_seconds = 1;
  service.is_reliable = true;
  start();
  const std::array<float, 2> where{};
  const auto source = open_chunk_source(url());
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  EXPECT_EQ(source->infer({.inputs = {as_bytes(std::span(where))}}).actions.size(),
            8 * stride_size);
}

TEST_F(Remote, ALaterProtocolIsRefused) {
  stop();
  service.version = 2;
  start();
  EXPECT_TRUE(fails_with([&] { open_chunk_source(url()); }, {"version 2", "use a newer one"}));
}

TEST_F(Remote, ARequestThatNobodyWantsIsNotWaitedFor) {
  const std::stop_source unwanted;
  unwanted.request_stop();
  const std::array<float, 2> where{};
  const auto source = open_chunk_source(url());
  EXPECT_TRUE(fails_with(
      [&] {
        source->infer({.inputs = {as_bytes(std::span(where))}, .stop = unwanted.get_token()});
      },
      {"while sending"}));
}

TEST_F(Remote, WhatCannotWorkIsRefusedAtOnce) {
  const auto refuses = [](const std::string& address, const ChunkSourceOptions& given,
                          std::string_view phrase) {
    return fails_with([&] { open_chunk_source(address, given); }, {phrase});
  };
  EXPECT_TRUE(refuses(url(), {.schedule = Scheduling::rtc}, "needs the entry 'act_guided'"));
  EXPECT_TRUE(refuses(url(), {.schedule = Scheduling::corrected}, "needs a correction module"));
  EXPECT_TRUE(refuses(url(), {.api_key = "a\r\nHost: b"}, "on one line"));
  EXPECT_TRUE(refuses(url() + "0000", {}, "a port from 1 to 65535"));
  EXPECT_TRUE(refuses("wss" + url().substr(2), {}, "no TLS"));
  stop();
  options.admission = {"sesame", {}};
  start();
  EXPECT_TRUE(refuses(url(), {}, "API key is missing or wrong"));
  EXPECT_EQ(open_chunk_source(url(), {.api_key = "sesame"})->shape().horizon, 8U);
}

}  // namespace
}  // namespace motoric::test
