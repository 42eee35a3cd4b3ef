#pragma once

#include <utility>  // which Boost 1.74's Asio forgets

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <map>

#include "serve/dispatcher.h"
#include "serve/metrics.h"
#include "serve/net/server.h"
#include "serve/stopwatch.h"

namespace motoric::serve {

namespace asio = boost::asio;
namespace beast = boost::beast;

using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

class Connection;

/// What connections share. Like them, it belongs to the thread that does the input and output.
struct Hub {
  ServerOptions options;
  std::string greeting;
  std::function<void(Job)> submit;
  std::function<void()> on_departure;
  Metrics metrics;
  std::map<std::uint64_t, std::shared_ptr<Connection>> connections;  ///< the oldest first
  bool is_stopping = false;
};

/// One socket: an HTTP request, and then perhaps a WebSocket. A read is pending even while a
/// request is with the policy, since that is what answers pings and sees a client leave. Only a
/// client that sends a second request ahead is not read until its first has been answered.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Hub& hub, Socket socket, std::uint64_t id);

  void start();
  void on_answered(Job job);
  void check_deadline(Clock::time_point now);
  /// Ends it as soon as it has no request in hand.
  void wind_up();
  bool is_in_handshake() const { return phase_ == Phase::handshake; }

 private:
  enum class Phase {
    handshake,
    waiting,    ///< for a request, or for the rest of one
    answering,  ///< the dispatcher has a request
    sending,
    closing,
    closed,
  };

  void enter(Phase phase);
  /// A completion handler that keeps this alive, and drops the connection on an error.
  template <class Next>
  auto then(const Next& next);

  void route();
  void respond(beast::http::status status, std::string body, std::string_view refusal = {});
  void upgrade();

  void read();
  void on_read();
  void send(std::string message);
  /// Does whatever was put off while a request was in hand.
  void resume();

  /// The protocol's error, once any request in hand has been answered.
  void refuse(std::string_view reason, std::string text);
  void send_error(std::string text);
  void close(const beast::websocket::close_reason& reason);
  void drop();
  void discard_incoming();

  Hub& hub_;
  std::shared_ptr<Client> client_;
  beast::websocket::stream<Socket, false> stream_;
  beast::flat_buffer buffer_;
  beast::http::request_parser<beast::http::empty_body> handshake_;
  bool is_upgraded_ = false;

  Phase phase_ = Phase::handshake;
  Clock::time_point phase_start_;
  Clock::time_point last_heard_;
  std::string incoming_;
  std::optional<Clock::time_point> incoming_start_;
  bool is_incoming_whole_ = false;
  std::optional<std::string> error_;  ///< that is yet to be sent
  std::string outgoing_;
  Clock::time_point cycle_start_;
  std::optional<double> previous_cycle_ms_;
};

}  // namespace motoric::serve
