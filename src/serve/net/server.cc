#include "serve/net/server.h"

#include <sys/resource.h>

#include <csignal>

#include "core/error.h"
#include "serve/net/connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace motoric::serve {
namespace {

using asio::ip::tcp;

/// One timer looks at all the deadlines, so that a request sets none.
constexpr std::chrono::milliseconds sweep_period(100);

/// Sockets that have not yet asked for anything count too.
std::size_t max_sockets(const Limits& limits) { return 2 * limits.connections + 64; }

void allow_open_files(rlim_t count) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count) return;
  limit.rlim_cur = std::min(count, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

struct Server::Impl {
  asio::io_context context{1};
  asio::basic_socket_acceptor<tcp, asio::io_context::executor_type> acceptor{context};
  asio::steady_timer timer{context};
  asio::signal_set signals{context};
  tcp::endpoint endpoint;
  Hub hub;
  std::uint64_t next_id = 0;
  bool is_accepting = false;

  void bind() try {
    const auto found = tcp::resolver(context).resolve(
        hub.options.host, std::to_string(hub.options.port), tcp::resolver::numeric_service);
    // A name such as localhost may have both kinds of address, and more clients try the older.
    endpoint = *found.begin();
    for (const auto& other : found) {
      if (other.endpoint().address().is_v4() && !endpoint.address().is_v4()) endpoint = other;
    }
    acceptor.open(endpoint.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(endpoint);
    endpoint = acceptor.local_endpoint();
  } catch (const boost::system::system_error& error) {
    refuse_address(error.code());
  }

  [[noreturn]] void refuse_address(const beast::error_code& error) const {
    fail("{} port {}: cannot be listened on: {}; give another --host or --port", hub.options.host,
         hub.options.port, error.message());
  }

  /// Sockets that ask for nothing must not keep out one that will.
  bool make_room() {
    if (hub.connections.size() < max_sockets(hub.options.limits)) return true;
    const auto oldest = std::ranges::find_if(
        hub.connections, [](const auto& each) { return each.second->is_in_handshake(); });
    if (oldest == hub.connections.end()) return false;
    ++hub.metrics.refusals["connections"];
    const std::shared_ptr<Connection> kept_alive = oldest->second;
    kept_alive->wind_up();
    return true;
  }

  /// After an error, such as too many open files, the next sweep tries again.
  void accept() {
    is_accepting = true;
    acceptor.async_accept(context.get_executor(), [this](beast::error_code error, Socket socket) {
      is_accepting = false;
      if (error || hub.is_stopping) return;
      if (make_room()) {
        const auto connection = std::make_shared<Connection>(hub, std::move(socket), next_id);
        hub.connections[next_id++] = connection;
        connection->start();
      } else {
        ++hub.metrics.refusals["connections"];
      }
      accept();
    });
  }

  /// A copy, since a visit may end the connection.
  std::vector<std::shared_ptr<Connection>> all_connections() const {
    std::vector<std::shared_ptr<Connection>> all;
    all.reserve(hub.connections.size());
    for (const auto& [id, connection] : hub.connections) all.push_back(connection);
    return all;
  }

  void sweep() {
    const Clock::time_point now = Clock::now();
    for (const auto& connection : all_connections()) connection->check_deadline(now);
    if (!is_accepting && !hub.is_stopping) accept();
    timer.expires_after(sweep_period);
    timer.async_wait([this](beast::error_code error) {
      if (!error) sweep();
    });
  }

  void deliver(std::vector<Job> jobs) {
    ++hub.metrics.batches;
    for (Job& job : jobs) {
      --hub.metrics.queued;
      hub.metrics.buffered_bytes -= job.request.size();
      ++(job.has_failed ? hub.metrics.failed : hub.metrics.answered);
      const auto found = hub.connections.find(job.client->id);
      if (found != hub.connections.end()) found->second->on_answered(std::move(job));
    }
  }

  void stop() {
    hub.is_stopping = true;
    beast::error_code ignored;
    acceptor.close(ignored);
    for (const auto& connection : all_connections()) connection->wind_up();
    stop_if_done();
  }

  void stop_if_done() {
    if (hub.is_stopping && hub.connections.empty()) context.stop();
  }

  void await_signal() {
    signals.async_wait([this](beast::error_code error, int number) {
      if (error) return;
      if (number == SIGINT && hub.is_stopping) std::_Exit(128 + SIGINT);
      if (!hub.is_stopping && hub.metrics.queued > 0)
        print_note("stopping once the calls in flight have ended");
      stop();
      await_signal();
    });
  }
};

Server::Server(ServerOptions options) : impl_(std::make_unique<Impl>()) {
  impl_->hub.options = std::move(options);
  impl_->bind();
}

Server::~Server() = default;

std::uint16_t Server::port() const { return impl_->endpoint.port(); }

std::string Server::url() const {
  const asio::ip::address address = impl_->endpoint.address();
  return fmt::format(fmt::runtime(address.is_v6() ? "ws://[{}]:{}" : "ws://{}:{}"),
                     address.to_string(), port());
}

bool Server::is_loopback() const { return impl_->endpoint.address().is_loopback(); }

void Server::stop_on_signals() {
  impl_->signals.add(SIGINT);
  impl_->signals.add(SIGTERM);
  impl_->await_signal();
}

void Server::run(Service& service, const std::function<void()>& on_ready) {
  Impl& self = *impl_;
  Dispatcher dispatcher(service, [&self](std::vector<Job> jobs) {
    asio::post(self.context,
               [&self, done = std::move(jobs)]() mutable { self.deliver(std::move(done)); });
  });
  self.hub.greeting = service.describe().bytes();
  self.hub.submit = [&](Job job) { dispatcher.submit(std::move(job)); };
  self.hub.on_departure = [&] { self.stop_if_done(); };

  allow_open_files(max_sockets(self.hub.options.limits) + 64);
  beast::error_code error;
  self.acceptor.listen(tcp::acceptor::max_listen_connections, error);
  if (error) self.refuse_address(error);
  self.sweep();
  on_ready();
  self.context.run();
}

void Server::stop() {
  asio::post(impl_->context, [this] { impl_->stop(); });
}

}  // namespace motoric::serve
