// Keeps a server busy with one request, over and over, and prints how many it answers in a second.

#include <chrono>
#include <cstdio>
#include <deque>

#include "core/error.h"
#include "core/file.h"
#include "raw_client.h"

int main(int argc, char** argv) try {
  using namespace motoric;
  using test::RawClient;
  using Clock = std::chrono::steady_clock;
  if (argc != 5) fail("usage: request_rate PORT REQUEST.msgpack CLIENTS SECONDS");
  const std::string request = RawClient::frame(read_file(argv[2], 1 << 26));

  std::deque<RawClient> clients;
  while (clients.size() < std::stoul(argv[3])) {
    RawClient& client = clients.emplace_back(static_cast<std::uint16_t>(std::stoul(argv[1])));
    if (client.upgrade() != 101) fail("the server refused a connection");
    client.read();
  }

  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  double replies = 0;
  for (const RawClient& client : clients) client.write(request);
  for (bool goes_on = true; goes_on;) {
    goes_on = elapsed() < std::stod(argv[4]);
    for (RawClient& client : clients) {
      const RawClient::Frame reply = client.read();
      if (reply.opcode != RawClient::Opcode::binary) fail("the server said: {}", reply.payload);
      ++replies;
      if (goes_on) client.write(request);
    }
  }
  fmt::print("{}\n", replies / elapsed());
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
