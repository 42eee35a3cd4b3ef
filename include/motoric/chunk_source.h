#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "motoric/policy.h"

namespace motoric {

/// How a policy that takes several control steps to think keeps a robot supplied with actions.
enum class Scheduling {
  synchronous,  ///< it thinks once the actions are spent, while the robot holds
  naive,        ///< it thinks meanwhile, and the rows that come too late are dropped
  rtc,          ///< the same, with each chunk drawn towards the last: real-time chunking
  corrected,    ///< a correction module tells it what the committed actions will lead to
  confident,    ///< the same, and one observation serves until the module's confidence falls
};

/// What a source takes and gives. It never changes.
struct ChunkShape {
  std::vector<Port> inputs;  ///< with fixed sizes, and no batch axis
  std::size_t horizon = 0;   ///< the most rows in a chunk
  std::size_t action_size = 0;
  Scheduling schedule = Scheduling::naive;
  /// For the last two schedules, the most actions that can be committed.
  std::size_t max_delay = 0;
};

/// An observation, and the actions around it. These are rows, in the robot's units.
struct ChunkRequest {
  std::vector<std::span<const std::byte>> inputs;  ///< one for each port
  std::string_view prompt;
  std::uint64_t episode = 0;
  std::uint64_t step = 0;  ///< since the episode began

  std::span<const float> committed;  ///< corrected and confident: to be executed from this step on
  std::span<const float> executed;   ///< confident: those of the latest steps, the oldest first
  std::span<const float> target;     ///< rtc: what is left of the last chunk
  std::span<const float> target_weights;  ///< rtc: one for each of its rows

  std::stop_token stop;  ///< is requested once nobody wants the answer
};

struct ChunkReply {
  std::vector<float> actions;
  /// The first row is meant for this many steps after the request's. At most the committed ones.
  std::size_t first_step = 0;
  bool has_looked = true;  ///< false if an earlier observation served
};

/// Whatever gives chunks of actions. One thread at a time calls it.
class MOTORIC_API ChunkSource {
 public:
  virtual ~ChunkSource();

  virtual const ChunkShape& shape() const = 0;
  /// May take any time, and throw.
  virtual ChunkReply infer(const ChunkRequest& request) = 0;
};

struct ChunkSourceOptions {
  struct Camera {
    std::size_t rows = 0;
    std::size_t columns = 0;
  };

  Scheduling schedule = Scheduling::naive;
  PolicyOptions policy;
  std::size_t threads = 1;
  /// Draws the noise of a student's flow, which else starts from zero. π0.5 always draws its own.
  bool sample = false;
  std::uint64_t seed = 0;

  /// π0.5 takes what the robot has: the input "state", and of "base_0_rgb", "left_wrist_0_rgb" and
  /// "right_wrist_0_rgb" one for each camera.
  std::size_t state_size = 0;
  std::vector<Camera> cameras;

  /// For a server.
  std::string api_key;
  double timeout_seconds = 60;
};

/// Opens a checkpoint, or connects to the server at "ws://HOST:PORT". Throws Error, also if the
/// policy cannot follow the schedule.
MOTORIC_API std::unique_ptr<ChunkSource> open_chunk_source(const std::string& location,
                                                           const ChunkSourceOptions& options = {});

}  // namespace motoric
