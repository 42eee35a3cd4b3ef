#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

#include "core/error.h"
#include "sim/film/encoder.h"

namespace motoric::sim {
namespace {

std::vector<std::string> ffmpeg_arguments(const OutputFile& file, const VideoFormat& format) {
  // Without "file:", ffmpeg would take a colon in the name for a protocol.
  // clang-format off
  return {"ffmpeg", "-loglevel", "error", "-y",
          "-f", "rawvideo", "-pixel_format", "rgb24",
          "-video_size", fmt::format("{}x{}", format.width, format.height),
          "-framerate", fmt::format("{:.6f}", 1 / format.frame_seconds), "-i", "pipe:0",
          "-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4",
          "file:" + file.draft().string()};
  // clang-format on
}

/// Starts a program with `input` as its standard input. Returns 0 or an error number.
int spawn(std::vector<std::string> arguments, int input, pid_t& child) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Feeds ffmpeg through a socket and not a pipe, so that its death is an error and not a SIGPIPE.
class Mp4Encoder final : public Encoder {
 public:
  Mp4Encoder(const OutputFile& file, const VideoFormat& format) : file_(file) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) refuse_start(errno);
    const int error = spawn(ffmpeg_arguments(file, format), ends[0], child_);
    close(ends[0]);
    socket_ = ends[1];
    if (error != 0) {
      close(socket_);
      refuse_start(error);
    }
  }
  Mp4Encoder(const Mp4Encoder&) = delete;
  Mp4Encoder& operator=(const Mp4Encoder&) = delete;

  ~Mp4Encoder() override {
    if (child_ == 0) return;
    kill(child_, SIGKILL);
    close_and_wait();
  }

  void add(std::span<const Rgb> frame) override {
    for (std::span<const std::byte> rest = std::as_bytes(frame); !rest.empty();) {
      const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) refuse_result();
      if (sent > 0) rest = rest.subspan(sent);
    }
  }

  void finish() override {
    if (!close_and_wait()) refuse_result();
  }

 private:
  /// Whether ffmpeg succeeded.
  bool close_and_wait() {
    close(socket_);
    const pid_t child = std::exchange(child_, 0);
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
      if (errno != EINTR) return false;
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
  }

  [[noreturn]] void refuse_start(int error) const {
    fail("{}: an .mp4 needs ffmpeg, which cannot be started ({}); install it, or film a .gif",
         file_.path().string(), std::strerror(error));
  }

  [[noreturn]] void refuse_result() const {
    fail("{}: ffmpeg failed; see its message above, or film a .gif", file_.path().string());
  }

  const OutputFile& file_;
  int socket_ = -1;
  pid_t child_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_mp4_encoder(const OutputFile& file, const VideoFormat& format) {
  return std::make_unique<Mp4Encoder>(file, format);
}

}  // namespace motoric::sim
