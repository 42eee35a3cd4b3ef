#include "serve/net/connection.h"

#include <fmt/core.h>

#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace motoric::serve {
namespace {

namespace http = beast::http;
namespace websocket = beast::websocket;

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::uint32_t max_header_bytes = 16 << 10;
constexpr std::size_t read_size = 64 << 10;
/// For the other side to answer a close.
constexpr double closing_seconds = 2;

std::string_view as_standard(beast::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Connection::Connection(Hub& hub, Socket socket, std::uint64_t id)
    : hub_(hub),
      client_(std::make_shared<Client>(id, Random(hub.options.seed, id).bits())),
      stream_(std::move(socket)) {}

void Connection::enter(Phase phase) {
  phase_ = phase;
  phase_start_ = last_heard_ = Clock::now();
}

template <class Next>
auto Connection::then(const Next& next) {
  return [self = shared_from_this(), next](beast::error_code error, std::size_t /*bytes*/ = 0) {
    if (error || self->phase_ == Phase::closed) return self->drop();
    std::invoke(next, *self);
  };
}

void Connection::start() {
  enter(Phase::handshake);
  beast::error_code ignored;
  stream_.next_layer().set_option(asio::ip::tcp::no_delay(true), ignored);
  handshake_.header_limit(max_header_bytes);
  http::async_read_header(stream_.next_layer(), buffer_, handshake_, then(&Connection::route));
}

void Connection::route() {
  using enum http::status;
  const auto& request = handshake_.get();
  const auto header = [&](http::field name) { return as_standard(request[name]); };
  const Admission& admission = hub_.options.admission;
  const bool is_get = request.method() == http::verb::get;
  const bool is_upgrade = websocket::is_upgrade(request);
  const bool asks_metrics = is_get && !is_upgrade && request.target() == "/metrics";

  if (is_get && request.target() == "/healthz") return respond(ok, "OK\n");
  if (!is_upgrade && !asks_metrics)
    return respond(upgrade_required, "This is a policy server; connect with a WebSocket.\n");
  if (!admission.is_authorised(header(http::field::authorization)))
    return respond(unauthorized, "The API key is missing or wrong.\n", "api_key");
  if (asks_metrics) return respond(ok, hub_.metrics.text());
  if (request.count(http::field::origin) > 0 &&
      !admission.allows_origin(header(http::field::origin), header(http::field::host))) {
    return respond(forbidden, "Pages from that origin may not connect.\n", "origin");
  }
  if (hub_.metrics.connections >= hub_.options.limits.connections)
    return respond(service_unavailable, "The server has too many connections.\n", "connections");
  upgrade();
}

void Connection::respond(http::status status, std::string body, std::string_view refusal) {
  if (!refusal.empty()) ++hub_.metrics.refusals[refusal];
  const auto response =
      std::make_shared<http::response<http::string_body>>(status, 11, std::move(body));
  const bool is_metrics = status == http::status::ok && handshake_.get().target() == "/metrics";
  response->set(http::field::content_type, is_metrics ? "text/plain; version=0.0.4; charset=utf-8"
                                                      : "text/plain; charset=utf-8");
  if (status == http::status::upgrade_required) response->set(http::field::upgrade, "websocket");
  if (status == http::status::unauthorized) response->set(http::field::www_authenticate, "Api-Key");
  response->keep_alive(false);
  response->prepare_payload();
  enter(Phase::closing);
  http::async_write(stream_.next_layer(), *response,
                    then([response](Connection& self) { self.drop(); }));
}

void Connection::upgrade() {
  is_upgraded_ = true;
  ++hub_.metrics.connections;
  buffer_.clear();
  stream_.auto_fragment(false);
  stream_.read_message_max(0);  // `on_read` refuses a long one, in the protocol's own way
  stream_.control_callback([this](auto, auto) { last_heard_ = Clock::now(); });
  stream_.set_option(websocket::stream_base::decorator(
      [](websocket::response_type& response) { response.set(http::field::server, "motoric"); }));
  stream_.async_accept(handshake_.get(), then([](Connection& self) {
                         self.send(self.hub_.greeting);
                         self.read();
                       }));
}

void Connection::read() { stream_.async_read_some(buffer_, read_size, then(&Connection::on_read)); }

void Connection::on_read() {
  const std::string_view piece(static_cast<const char*>(buffer_.data().data()), buffer_.size());
  buffer_.clear();  // which leaves the bytes where they are
  if (phase_ == Phase::closing || error_) return;

  const Limits& limits = hub_.options.limits;
  if (stream_.got_text()) return refuse("text", "a request must be a binary message of msgpack");
  if (incoming_.size() + piece.size() > limits.message_mebibytes * mebibyte)
    return refuse("size",
                  fmt::format("a request may have at most {} MiB", limits.message_mebibytes));
  // A small request is never the one to give way.
  if (incoming_.size() > mebibyte &&
      hub_.metrics.buffered_bytes > limits.buffered_mebibytes * mebibyte)
    return refuse("memory", "the server holds too many requests; try again later");

  hub_.metrics.buffered_bytes += piece.size();
  incoming_ += piece;
  if (!incoming_start_) incoming_start_ = Clock::now();
  is_incoming_whole_ = stream_.is_message_done();
  if (!is_incoming_whole_) return read();
  if (phase_ == Phase::waiting) resume();
}

void Connection::resume() {
  if (error_) return send_error(*error_);
  if (hub_.is_stopping) return close(websocket::close_code::going_away);
  if (!is_incoming_whole_) return;
  if (hub_.metrics.queued >= hub_.options.limits.queue)
    return refuse("queue", "too many requests are waiting; try again later");
  ++hub_.metrics.queued;
  enter(Phase::answering);
  hub_.submit({client_, std::exchange(incoming_, {}), previous_cycle_ms_});
  discard_incoming();
  read();
}

void Connection::on_answered(Job job) {
  hub_.metrics.add_duration(milliseconds_since(phase_start_) / 1000);
  job.has_failed ? send_error(std::move(job.reply)) : send(std::move(job.reply));
}

void Connection::send(std::string message) {
  const bool ends_cycle = phase_ == Phase::answering;
  enter(Phase::sending);
  outgoing_ = std::move(message);
  stream_.binary(true);
  stream_.async_write(asio::buffer(outgoing_), then([ends_cycle](Connection& self) {
                        if (ends_cycle)
                          self.previous_cycle_ms_ = milliseconds_since(self.cycle_start_);
                        self.enter(Phase::waiting);
                        self.cycle_start_ = self.phase_start_;
                        self.resume();
                      }));
}

void Connection::refuse(std::string_view reason, std::string text) {
  ++hub_.metrics.refusals[reason];
  discard_incoming();
  error_ = std::move(text);
  if (phase_ == Phase::waiting) send_error(*error_);
}

void Connection::send_error(std::string text) {
  enter(Phase::closing);
  outgoing_ = std::move(text);
  stream_.text(true);
  stream_.async_write(
      asio::buffer(outgoing_), then([](Connection& self) {
        self.close({websocket::close_code::internal_error,
                    "Internal server error. Traceback included in previous frame."});
      }));
}

void Connection::close(const websocket::close_reason& reason) {
  enter(Phase::closing);
  stream_.async_close(reason, then(&Connection::drop));
}

void Connection::wind_up() {
  if (phase_ == Phase::handshake) drop();
  if (phase_ == Phase::waiting) resume();
}

void Connection::check_deadline(Clock::time_point now) {
  const Limits& limits = hub_.options.limits;
  const auto has_passed = [&](double seconds, Clock::time_point start) {
    return std::chrono::duration<double>(now - start).count() > seconds;
  };
  if (phase_ == Phase::closing) {
    if (has_passed(closing_seconds, phase_start_)) drop();
  } else if (phase_ == Phase::handshake || phase_ == Phase::sending) {
    if (!has_passed(limits.transfer_seconds, phase_start_)) return;
    ++hub_.metrics.refusals["slow"];
    drop();
  } else if (incoming_start_ && !is_incoming_whole_) {
    if (has_passed(limits.transfer_seconds, *incoming_start_))
      refuse("slow", fmt::format("a request must arrive within {} s", limits.transfer_seconds));
  } else if (phase_ == Phase::waiting && has_passed(limits.idle_seconds, last_heard_)) {
    refuse("idle", fmt::format("the connection was silent for {} s", limits.idle_seconds));
  }
}

void Connection::discard_incoming() {
  hub_.metrics.buffered_bytes -= incoming_.size();
  std::string().swap(incoming_);
  incoming_start_.reset();
  is_incoming_whole_ = false;
}

void Connection::drop() {
  if (phase_ == Phase::closed) return;
  phase_ = Phase::closed;
  client_->is_gone = true;
  discard_incoming();
  if (is_upgraded_) --hub_.metrics.connections;
  beast::error_code ignored;
  stream_.next_layer().close(ignored);
  hub_.connections.erase(client_->id);
  hub_.on_departure();
}

}  // namespace motoric::serve
