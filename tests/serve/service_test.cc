// An entry behind the protocol, with no socket.

#include "serve/service.h"

#include <cmath>

#include "motoric/runner.h"
#include "support/numbers.h"
#include "support/tree_file.h"

namespace motoric::serve {
namespace {

using Floats = std::vector<float>;

class Entries : public testing::Test {
 protected:
  /// The actions that one batch gives, each of them empty for a refusal.
  std::vector<Floats> answer(const std::vector<Floats>& observations) {
    std::vector<std::string> requests(observations.size());
    std::vector<MsgpackValue> documents(observations.size());
    std::vector<Exchange> exchanges;
    for (std::size_t i = 0; i < observations.size(); ++i) {
      requests[i] = Message().array("obs", {observations[i].size()}, observations[i]).bytes();
      documents[i] = wire::parse_message(requests[i]);
      exchanges.push_back({Fields(documents[i]), &sessions_[i]});
    }
    service_->answer(exchanges);

    std::vector<Floats> actions(exchanges.size());
    for (std::size_t i = 0; i < exchanges.size(); ++i) {
      if (exchanges[i].refusal) continue;
      const std::string bytes = exchanges[i].reply.bytes();
      const MsgpackValue reply = wire::parse_message(bytes);
      for (const double x : Fields(reply).numbers("action", {3}))
        actions[i].push_back(static_cast<float>(x));
    }
    return actions;
  }

  Policy policy = Policy::open(test::TreeFile::of_family("recurrent_ppo").save(),
                               {"", {}, [](std::string_view) {}});
  Random random{1};

 private:
  std::unique_ptr<Service> service_ = make_entry_service(policy, {});
  std::vector<Session> sessions_{9, Session{Random(0)}};
};

TEST_F(Entries, EachClientGetsWhatARunnerOfItsOwnWouldWhateverTheOthersSend) {
  std::vector<Runner> runners;
  while (runners.size() < 9) runners.emplace_back(policy);
  const std::vector<Floats> bad{Floats(6), Floats(7, NAN), Floats(7, 3e38F)};
  for (int turn = 0; turn < 20; ++turn) {
    std::vector<Floats> observations(test::draw_size(random, 1, 9));
    std::vector<Floats> expected(observations.size());
    for (std::size_t i = 0; i < observations.size(); ++i) {
      if (const std::size_t which = test::draw_size(random, 0, 11); which < bad.size()) {
        observations[i] = bad[which];
        continue;
      }
      observations[i] = test::normal_values(7, random);
      expected[i].resize(3);
      ASSERT_EQ(runners[i].step(observations[i], expected[i]), Status::ok);
    }
    EXPECT_EQ(answer(observations), expected) << turn;
  }
}

}  // namespace
}  // namespace motoric::serve
