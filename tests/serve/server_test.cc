// The transport, around a service whose calls last for as long as a test likes.

#include "serve/net/server.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <numeric>
#include <thread>

#include "raw_client.h"
#include "support/support.h"

namespace motoric::serve {
namespace {

using test::RawClient;
using Opcode = RawClient::Opcode;

/// Gives back `n`, and as many bytes as `padding` asks for.
class Echo final : public Service {
 public:
  Message describe() const override { return Message().text("family", "echo"); }
  std::size_t max_batch() const override { return 4; }

  void answer(std::span<Exchange> exchanges) override {
    std::unique_lock lock(mutex_);
    batches_.push_back(exchanges.size());
    changed_.notify_all();
    changed_.wait(lock, [this] { return !is_held_; });
    for (Exchange& exchange : exchanges) {
      if (exchange.request.has("fault")) throw std::runtime_error("/a/secret/path");
      exchange.reply.number("n", exchange.request.number("n"));
      if (exchange.request.has("padding"))
        exchange.reply.text("padding", std::string(exchange.request.count("padding", 0, 1e9), ' '));
    }
  }

  void hold(bool is_held) {
    const std::scoped_lock lock(mutex_);
    is_held_ = is_held;
    changed_.notify_all();
  }

  /// Their sizes, once there are so many.
  std::vector<std::size_t> batches(std::size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return batches_.size() >= count; });
    return batches_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_held_ = false;
  std::vector<std::size_t> batches_;
};

std::string request(double n) { return RawClient::frame(Message().number("n", n).bytes()); }

double answer(RawClient& client) {
  const RawClient::Frame frame = client.read();
  EXPECT_EQ(frame.opcode, Opcode::binary) << frame.payload;
  const MsgpackValue reply = wire::parse_message(frame.payload);
  return Fields(reply).number("n");
}

/// One text message, and then the close that openpi's server sends.
void expect_error(RawClient& client, std::string_view phrase) {
  const RawClient::Frame error = client.read();
  EXPECT_EQ(error.opcode, Opcode::text);
  EXPECT_NE(error.payload.find(phrase), std::string::npos) << error.payload;
  const RawClient::Frame close = client.read();
  EXPECT_EQ(close.opcode, Opcode::close);
  EXPECT_EQ(close.payload, "\x03\xf3Internal server error. Traceback included in previous frame.");
}

class Serving : public testing::Test {
 protected:
  void start() {
    options.port = 0;
    server.emplace(options);
    std::promise<void> ready;
    thread_ = std::thread([&] { server->run(echo, [&] { ready.set_value(); }); });
    ready.get_future().wait();
  }

  /// Whatever the test's clients did, a new one is answered, and nothing of theirs is kept.
  void TearDown() override {
    if (!thread_.joinable()) return;
    echo.hold(false);
    await("motoric_connections 0");
    await("motoric_buffered_bytes 0");
    await("motoric_queued_requests 0");
    auto client = connect();
    client->write(request(7));
    EXPECT_EQ(answer(*client), 7);
    client.reset();
    server->stop();
    join();
  }

  void join() { thread_.join(); }

  std::unique_ptr<RawClient> connect() {
    auto client = std::make_unique<RawClient>(server->port());
    EXPECT_EQ(client->upgrade(), 101);
    EXPECT_EQ(client->read().payload, echo.describe().bytes());
    return client;
  }

  std::string get(std::string_view target) { return RawClient(server->port()).get(target); }

  void await(const std::string& metric) {
    for (int tries = 0; get("/metrics").find("\n" + metric + "\n") == std::string::npos; ++tries) {
      ASSERT_LT(tries, 3000) << "no " << metric << " in " << get("/metrics");
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  /// A client whose request the service is busy with, until it is no longer held.
  std::unique_ptr<RawClient> occupy() {
    echo.hold(true);
    auto client = connect();
    client->write(request(0));
    echo.batches(1);
    return client;
  }

  ServerOptions options;
  Echo echo;
  std::optional<Server> server;

 private:
  std::thread thread_;
};

TEST_F(Serving, PlainRequestsAreAnsweredAsOpenpiDoes) {
  start();
  EXPECT_TRUE(server->is_loopback());
  EXPECT_TRUE(get("/healthz").starts_with("HTTP/1.1 200"));
  EXPECT_TRUE(get("/healthz").ends_with("\r\n\r\nOK\n"));
  EXPECT_TRUE(get("/healthz?x").starts_with("HTTP/1.1 426"));
  EXPECT_TRUE(get("/").starts_with("HTTP/1.1 426"));
}

TEST_F(Serving, PingsAndHealthAreAnsweredDuringACall) {
  start();
  const auto client = occupy();
  client->write(RawClient::frame("there?", Opcode::ping));
  const RawClient::Frame pong = client->read();
  EXPECT_EQ(pong.opcode, Opcode::pong);
  EXPECT_EQ(pong.payload, "there?");
  EXPECT_TRUE(get("/healthz").ends_with("OK\n"));
  echo.hold(false);
  EXPECT_EQ(answer(*client), 0);
}

TEST_F(Serving, RequestsThatWaitTogetherAreBatched) {
  start();
  std::vector<std::unique_ptr<RawClient>> clients;
  clients.push_back(occupy());
  for (int n = 1; n < 7; ++n) clients.emplace_back(connect())->write(request(n));
  await("motoric_queued_requests 7");
  echo.hold(false);
  for (std::size_t n = 0; n < 7; ++n) EXPECT_EQ(answer(*clients[n]), n);
  EXPECT_EQ(echo.batches(3), (std::vector<std::size_t>{1, 4, 2}));
}

TEST_F(Serving, RequestsMayComeInFragmentsOrAheadOfTheirTurn) {
  start();
  const auto client = connect();
  const std::string first = Message().number("n", 1).bytes();
  client->write(RawClient::frame(first.substr(0, 3), Opcode::binary, false) +
                RawClient::frame(first.substr(3), Opcode::continuation) + request(2) + request(3));
  for (const int n : {1, 2, 3}) EXPECT_EQ(answer(*client), n);
}

TEST_F(Serving, BadMessagesGetTheProtocolsError) {
  options.limits.message_mebibytes = 1;
  start();
  const std::string whole = Message().number("n", 1).bytes();
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {RawClient::frame("{}", Opcode::text), "must be a binary message"},
      {RawClient::frame(""), "cannot be read"},
      {RawClient::frame(whole.substr(0, whole.size() - 1)), "cannot be read"},
      {RawClient::frame(whole + "x"), "cannot be read"},
      {RawClient::frame("\x01"), "not a map"},
      {RawClient::frame(std::string(100'000, '\x91')), "nested more than 16 deep"},
      {RawClient::frame("\xdd\xff\xff\xff\xff"), "cannot be read"},
      {RawClient::frame(std::string((1 << 20) + 1, '\x80')), "at most 1 MiB"},
  };
  for (const auto& [bytes, phrase] : cases) {
    const auto client = connect();
    client->write(bytes);
    expect_error(*client, phrase);
  }
}

TEST_F(Serving, AClientThatSendsFarTooMuchStillGetsTheError) {
  options.limits.message_mebibytes = 1;
  start();
  const auto client = connect();
  EXPECT_TRUE(client->write(RawClient::frame(std::string(24 << 20, '\x80'))));
  expect_error(*client, "at most 1 MiB");
}

TEST_F(Serving, AFaultShowsNoInternals) {
  start();
  const auto client = connect();
  client->write(RawClient::frame(Message().flag("fault", true).bytes()));
  EXPECT_EQ(client->read().payload, "the server failed; its log says why");
}

TEST_F(Serving, SlowClientsAreCutOff) {
  options.limits.transfer_seconds = 1;
  start();
  const auto stalled = connect();
  stalled->write(request(1).substr(0, 9));
  const auto deaf = connect();
  deaf->write(RawClient::frame(Message().number("n", 1).count("padding", 24 << 20).bytes()));
  RawClient shy(server->port());
  shy.write("GET / HT");

  expect_error(*stalled, "must arrive within 1 s");
  EXPECT_EQ(shy.read().opcode, Opcode::end);
  await(R"(motoric_refusals_total{reason="slow"} 3)");
}

TEST_F(Serving, SilenceEndsAConnectionUnlessItsCallIsUnderWay) {
  options.limits.idle_seconds = 1;
  start();
  const auto busy = occupy();
  const auto headed = connect();
  headed->write(RawClient::frame("", Opcode::binary, false));
  expect_error(*connect(), "silent for 1 s");
  expect_error(*headed, "silent for 1 s");
  echo.hold(false);
  EXPECT_EQ(answer(*busy), 0);
}

TEST_F(Serving, ClientsMayVanishAtAnyPoint) {
  start();
  occupy()->vanish();
  for (const bool resets : {false, true}) {
    for (std::size_t sent = 0; sent <= request(1).size(); ++sent) {
      const auto client = connect();
      client->write(request(1).substr(0, sent));
      if (resets) client->vanish();
    }
  }
  RawClient(server->port()).write("GET");
  await("motoric_connections 0");
  echo.hold(false);
  await("motoric_queued_requests 0");
  const std::vector<std::size_t> batches = echo.batches(1);
  EXPECT_EQ(std::accumulate(batches.begin(), batches.end(), std::size_t{0}), 1);
}

TEST_F(Serving, ConnectionsAndTheQueueHaveLimits) {
  options.limits.connections = 3;
  options.limits.queue = 2;
  start();
  const auto first = occupy();
  const auto second = connect();
  const auto third = connect();
  EXPECT_EQ(RawClient(server->port()).upgrade(), 503);
  second->write(request(2));
  await("motoric_queued_requests 2");
  third->write(request(3));
  expect_error(*third, "too many requests are waiting");
  echo.hold(false);
  EXPECT_EQ(answer(*first), 0);
  EXPECT_EQ(answer(*second), 2);
}

TEST_F(Serving, SilentSocketsKeepNobodyOut) {
  options.limits.connections = 1;
  start();
  std::deque<RawClient> silent;
  while (silent.size() < 80) silent.emplace_back(server->port());
  EXPECT_TRUE(get("/healthz").ends_with("OK\n"));
  EXPECT_EQ(silent.front().read().opcode, Opcode::end);
}

TEST_F(Serving, WhenMemoryIsShortOnlyLargeRequestsAreRefused) {
  options.limits.buffered_mebibytes = 1;
  start();
  const auto hog = connect();
  hog->write(RawClient::frame(std::string(1 << 20, ' '), Opcode::binary, false));
  await("motoric_buffered_bytes 1048576");
  const auto small = connect();
  small->write(request(1));
  EXPECT_EQ(answer(*small), 1);
  hog->write(RawClient::frame(std::string(1 << 20, ' '), Opcode::continuation));
  expect_error(*hog, "holds too many requests");
}

TEST_F(Serving, StoppingFinishesTheCallsInFlight) {
  start();
  auto running = occupy();
  auto waiting = connect();
  auto resting = connect();
  waiting->write(request(1));
  await("motoric_queued_requests 2");
  server->stop();
  EXPECT_EQ(resting->read().opcode, Opcode::close);
  EXPECT_THROW(RawClient{server->port()}, std::system_error);
  echo.hold(false);
  EXPECT_EQ(answer(*running), 0);
  EXPECT_EQ(answer(*waiting), 1);
  EXPECT_EQ(waiting->read().payload, "\x03\xe9");  // going away
  running = nullptr;
  waiting = nullptr;
  resting = nullptr;
  join();
}

TEST(Admission, TakesOnlyTheWholeKey) {
  const Admission admission("sesame", {});
  for (const char* good : {"Api-Key sesame", "api-key  sesame", "Bearer sesame"})
    EXPECT_TRUE(admission.is_authorised(good)) << good;
  for (const char* bad :
       {"", "sesame", "Api-Key", "Api-Key sesam", "Api-Key Sesame", "Basic sesame"})
    EXPECT_FALSE(admission.is_authorised(bad)) << bad;
}

TEST(Admission, TakesPagesOfItsOwnAddressOrOfTheOriginsGiven) {
  const Admission admission(std::nullopt, {"https://Lab.example/"});
  EXPECT_TRUE(admission.allows_origin("https://lab.example", "localhost:8000"));
  EXPECT_TRUE(admission.allows_origin("http://localhost:8000", "localhost:8000"));
  EXPECT_FALSE(admission.allows_origin("http://localhost:9000", "localhost:8000"));
  EXPECT_FALSE(admission.allows_origin("null", "localhost:8000"));
  EXPECT_FALSE(admission.allows_origin("http://rebound.example:8000", "rebound.example:8000"));
  EXPECT_TRUE(test::fails_with([] { Admission({}, {"lab.example"}); }, {"not an origin"}));
}

}  // namespace
}  // namespace motoric::serve
