#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace motoric::test {

/// A client of a server on loopback. Unlike a library's, it sends whatever bytes it is told to.
/// Each call throws if the server keeps it waiting for a minute.
class RawClient {
 public:
  enum class Opcode { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10, end };

  /// Its opcode is `end` if the server has hung up.
  struct Frame {
    Opcode opcode;
    std::string payload;
  };

  explicit RawClient(std::uint16_t port);
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient();

  /// Asks for a WebSocket, and gives the HTTP status. Each of `headers` ends with CRLF.
  int upgrade(std::string_view headers = "");
  /// The whole response to a plain GET.
  std::string get(std::string_view target);

  /// A frame as a client must send it.
  static std::string frame(std::string_view payload, Opcode opcode = Opcode::binary,
                           bool is_last = true);
  /// False if the server has hung up.
  bool write(std::string_view bytes) const;
  Frame read();
  /// Makes the destructor reset the connection, as a crash may.
  void vanish() const;

 private:
  /// False if the server hangs up first.
  bool wait_for(std::size_t bytes);
  std::string take(std::size_t bytes);

  int socket_;
  std::string received_;
};

}  // namespace motoric::test
