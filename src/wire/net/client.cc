#include "wire/net/client.h"

#include <utility>  // which Boost 1.74's Asio forgets

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <cmath>
#include <optional>

#include "core/error.h"
#include "core/text.h"
#include "wire/api_key.h"

namespace motoric::wire {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;
using asio::ip::tcp;
using Clock = std::chrono::steady_clock;

constexpr std::size_t max_reply_bytes = 64 << 20;
constexpr std::size_t max_refusal_bytes = 1000;

struct Address {
  std::string authority;  ///< HOST:PORT
  std::string host;
  std::string port = "80";
  std::string target = "/";

  explicit Address(std::string_view url) {
    constexpr std::string_view scheme = "ws://";
    if (lower_case(url).starts_with("wss://"))
      fail("this client has no TLS; reach the server through a tunnel, with ws://");
    if (!lower_case(url).starts_with(scheme) ||
        std::ranges::any_of(url, [](char c) { return c <= ' ' || c > '~' || c == '@'; }))
      fail("this is no server's address; write ws://HOST:PORT");
    url.remove_prefix(scheme.size());
    authority = url.substr(0, url.find('/'));
    if (url.size() > authority.size()) target = url.substr(authority.size());

    const std::size_t colon = authority.ends_with(']') ? std::string::npos : authority.rfind(':');
    host = authority.substr(0, colon);
    if (colon != std::string::npos) port = authority.substr(colon + 1);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const std::uint64_t number = parse_digits(port).value_or(0);
    if (host.empty() || number == 0 || number > 65535)
      fail("this needs a host, and a port from 1 to 65535; write ws://HOST:PORT");
  }
};

struct Deadline {
  Clock::time_point time;
  std::stop_token stop;
};

/// The connection ended or never began, as opposed to being slow or refusing a request.
class Broken : public Error {
 public:
  using Error::Error;
};

class Refused : public Error {
 public:
  using Error::Error;
};

/// One connection, on which each step waits until a deadline. After a failure it is of no use.
class Link {
 public:
  Link(const Address& address, const std::string& api_key, Deadline deadline)
      : deadline_(std::move(deadline)) {
    tcp::resolver::results_type places;
    await("finding the host", [&](const Done& done) {
      resolver_.async_resolve(address.host, address.port,
                              [&places, done](beast::error_code error, auto found) {
                                places = std::move(found);
                                done(error);
                              });
    });
    await("connecting",
          [&](const Done& done) { asio::async_connect(stream_.next_layer(), places, done); });
    beast::error_code ignored;
    stream_.next_layer().set_option(tcp::no_delay(true), ignored);
    shake_hands(address, api_key);
    stream_.binary(true);
    stream_.auto_fragment(false);
    stream_.read_message_max(max_reply_bytes);
  }

  void set_deadline(Deadline deadline) { deadline_ = std::move(deadline); }

  bool has_unread_bytes() {
    beast::error_code ignored;
    return stream_.next_layer().available(ignored) > 0;
  }

  void write(std::string_view message) {
    await("sending", [&](const Done& done) {
      stream_.async_write(asio::buffer(message.data(), message.size()), done);
    });
  }

  /// A text is a refusal. openpi's is a traceback, whose end says most.
  std::string read() {
    buffer_.clear();
    await("waiting for an answer", [&](const Done& done) { stream_.async_read(buffer_, done); });
    std::string message = beast::buffers_to_string(buffer_.data());
    if (stream_.got_binary()) return message;
    message.erase(0, message.size() - std::min(message.size(), max_refusal_bytes));
    throw Refused(fmt::format("the server refused: {}", printable_lines(trim(message))));
  }

 private:
  /// The handler of every step.
  struct Done {
    std::optional<beast::error_code>* result;
    void operator()(beast::error_code error, const auto&... /*more*/) const { *result = error; }
  };

  void await(std::string_view step, const auto& start) {
    result_.reset();
    start(Done{&result_});
    context_.restart();
    const std::stop_callback interrupt(deadline_.stop, [this] { context_.stop(); });
    context_.run_until(deadline_.time);
    if (!result_) fail("timed out while {}", step);
    if (*result_) throw Broken(fmt::format("failed while {}: {}", step, result_->message()));
  }

  void shake_hands(const Address& address, const std::string& api_key) {
    stream_.set_option(
        websocket::stream_base::decorator([api_key](websocket::request_type& request) {
          if (!api_key.empty())
            request.set(beast::http::field::authorization, "Api-Key " + api_key);
        }));
    try {
      await("opening a WebSocket", [&](const Done& done) {
        stream_.async_handshake(response_, address.authority, address.target, done);
      });
    } catch (const Broken&) {
      if (response_.result() != beast::http::status::unauthorized) throw;
      fail("the API key is missing or wrong; the command reads it from {}", api_key_variable);
    }
  }

  Deadline deadline_;
  std::optional<beast::error_code> result_;
  beast::flat_buffer buffer_;
  websocket::response_type response_;
  asio::io_context context_{1};
  tcp::resolver resolver_{context_};
  websocket::stream<tcp::socket, false> stream_{context_};
};

}  // namespace

struct Client::Impl {
  Address address;
  std::string api_key;
  std::chrono::duration<double> timeout;
  std::optional<std::string> metadata;
  std::unique_ptr<Link> link;

  Deadline deadline(const std::stop_token& stop = {}) const {
    return {Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout), stop};
  }

  void connect(const Deadline& until) {
    auto fresh = std::make_unique<Link>(address, api_key, until);
    const std::string first = fresh->read();
    if (metadata.value_or(first) != first)
      fail("the server now has another policy than at first; start again to use it");
    metadata = first;
    link = std::move(fresh);
  }

  /// Keeps the link only if that ends well, so that no late answer is taken for another's.
  std::string exchange(std::string_view request, const Deadline& until) {
    std::unique_ptr<Link> used = std::move(link);
    used->set_deadline(until);
    used->write(request);
    std::string reply = used->read();
    link = std::move(used);
    return reply;
  }
};

Client::Client(std::string_view url, std::string api_key, double timeout_seconds)
    : impl_(std::make_unique<Impl>(
          Impl{Address(url), std::move(api_key), std::chrono::duration<double>(timeout_seconds)})) {
  if (std::isnan(timeout_seconds) || timeout_seconds <= 0 || timeout_seconds > 1e6)
    fail("the timeout is {} s, but must be above 0 and at most 1e6", timeout_seconds);
  if (!impl_->api_key.empty()) check_api_key(impl_->api_key, "api_key");
  impl_->connect(impl_->deadline());
}
Client::Client(Client&&) noexcept = default;
Client::~Client() = default;

const std::string& Client::metadata() const { return impl_->metadata.value(); }

std::string Client::exchange(std::string_view request, const std::stop_token& stop) {
  const Deadline until = impl_->deadline(stop);
  // A server may drop a link that was idle, and ours first says why, which is then no answer.
  const bool was_told = impl_->link && impl_->link->has_unread_bytes();
  try {
    if (impl_->link) return impl_->exchange(request, until);
  } catch (const Broken&) {  // NOLINT(bugprone-empty-catch): it connects again below
  } catch (const Refused&) {
    if (!was_told) throw;
  }
  impl_->connect(until);
  return impl_->exchange(request, until);
}

}  // namespace motoric::wire
