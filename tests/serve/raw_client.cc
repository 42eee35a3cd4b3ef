#include "raw_client.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace motoric::test {
namespace {

[[noreturn]] void fail_in(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

RawClient::RawClient(std::uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
  const timeval patience{60, 0};
  const int yes = 1;
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    close(socket_);
    fail_in("connect");
  }
}

RawClient::~RawClient() { close(socket_); }

int RawClient::upgrade(std::string_view headers) {
  write(
      "GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n" +
      std::string(headers) + "\r\n");
  while (received_.find("\r\n\r\n") == std::string::npos) {
    if (!wait_for(received_.size() + 1)) return 0;
  }
  const std::string head = take(received_.find("\r\n\r\n") + 4);
  return std::stoi(head.substr(head.find(' ')));
}

std::string RawClient::get(std::string_view target) {
  write("GET " + std::string(target) + " HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
  wait_for(SIZE_MAX);
  return take(received_.size());
}

// The mask is zeros, and so changes nothing.
std::string RawClient::frame(std::string_view payload, Opcode opcode, bool is_last) {
  const std::size_t size = payload.size();
  const std::size_t length_bytes = size < 126 ? 0 : size < 65'536 ? 2 : 8;
  std::string bytes{static_cast<char>(static_cast<int>(opcode) + (is_last ? 128 : 0)),
                    static_cast<char>(128 + (size < 126      ? size
                                             : size < 65'536 ? 126
                                                             : 127))};
  for (std::size_t i = length_bytes; i-- > 0;) bytes += static_cast<char>(size >> (8 * i));
  return bytes.append(4, '\0').append(payload);
}

bool RawClient::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) fail_in("send");
    if (sent < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

RawClient::Frame RawClient::read() {
  if (!wait_for(2)) return {Opcode::end, ""};
  const std::string head = take(2);
  std::size_t size = static_cast<std::uint8_t>(head[1]);
  if (size >= 126) {
    const std::string length = take(size == 126 ? 2 : 8);
    size = 0;
    for (const char byte : length) size = size * 256 + static_cast<std::uint8_t>(byte);
  }
  return {static_cast<Opcode>(head[0] & 15), take(size)};
}

void RawClient::vanish() const {
  const linger at_once{1, 0};
  setsockopt(socket_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

bool RawClient::wait_for(std::size_t bytes) {
  std::array<char, 16'384> piece;
  while (received_.size() < bytes) {
    const ssize_t count = recv(socket_, piece.data(), piece.size(), 0);
    if (count < 0 && errno == EAGAIN) fail_in("recv");
    if (count <= 0) return false;
    received_.append(piece.data(), static_cast<std::size_t>(count));
  }
  return true;
}

std::string RawClient::take(std::size_t bytes) {
  wait_for(bytes);
  std::string taken = received_.substr(0, bytes);
  received_.erase(0, bytes);
  return taken;
}

}  // namespace motoric::test
