#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

namespace motoric::wire {

/// Talks to one policy server, and connects again when it must. Its errors name no server.
class Client {
 public:
  /// Connects. Each call takes at most `timeout_seconds`.
  Client(std::string_view url, std::string api_key, double timeout_seconds);
  Client(Client&&) noexcept;
  ~Client();

  /// The server's first message. If a later connection has another, its requests fail.
  const std::string& metadata() const;
  /// Throws Error, which for a refusal has the server's own words.
  std::string exchange(std::string_view request, const std::stop_token& stop = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric::wire
