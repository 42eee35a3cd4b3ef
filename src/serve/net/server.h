#pragma once

#include <memory>

#include "serve/admission.h"
#include "serve/service.h"

namespace motoric::serve {

struct Limits {
  std::uint64_t message_mebibytes = 64;
  /// Of all the requests that are in memory at once.
  std::uint64_t buffered_mebibytes = 1024;
  std::uint64_t connections = 512;
  std::uint64_t queue = 256;
  /// With no byte from a client that has no request in hand. A ping counts.
  double idle_seconds = 600;
  /// For a handshake or a message to arrive once it has begun, and for a reply to be taken.
  double transfer_seconds = 30;
};

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint64_t port = 8000;  ///< 0 for any that is free
  Admission admission;
  Limits limits;
  std::uint64_t seed = 0;
};

/// openpi's protocol over WebSockets, with /healthz and /metrics.
class Server {
 public:
  /// Takes the port, so that a busy one shows before a model loads, but refuses connections yet.
  explicit Server(ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::uint16_t port() const;
  std::string url() const;
  bool is_loopback() const;

  /// Makes SIGTERM and SIGINT call `stop`. A second SIGINT ends the process.
  void stop_on_signals();
  /// Serves on this thread until it has stopped. `on_ready` is called once clients can connect.
  void run(Service& service, const std::function<void()>& on_ready);
  /// From any thread: takes no more requests, answers those that it has, and lets `run` return.
  void stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric::serve
