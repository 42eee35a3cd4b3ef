#pragma once

#include <any>
#include <memory>
#include <optional>

#include "checkpoint/checkpoint.h"
#include "core/random.h"
#include "motoric/policy.h"
#include "wire/fields.h"
#include "wire/message.h"

namespace motoric::serve {

using wire::Fields;
using wire::Message;

/// What a service keeps for one connection.
struct Session {
  Random random;
  std::vector<std::vector<float>> state;  ///< for each input; empty at an episode's start
  std::any look;                          ///< what π0.5 last saw for it
};

/// A request, and then either its reply or why it has none.
struct Exchange {
  Fields request;
  Session* session;
  Message reply;
  std::optional<std::string> refusal;  ///< for the client's eyes

  /// The protocol ignores them, but a misspelled optional key should not pass unseen.
  void note_keys_other_than(const std::vector<std::string>& known);
};

/// A policy behind openpi's protocol. One thread calls it.
class Service {
 public:
  virtual ~Service() = default;

  /// The first message of each connection.
  virtual Message describe() const = 0;
  /// The most requests that gain by being answered together.
  virtual std::size_t max_batch() const = 0;
  /// No two are of one session, and a bad one harms no other.
  virtual void answer(std::span<Exchange> exchanges) = 0;
};

struct ServiceOptions {
  PolicyOptions policy;
  std::size_t threads = 1;
  std::size_t max_batch = 32;
  /// Draws the noise inputs that a request leaves out, so that actions are sampled.
  bool sample = false;
};

/// By which a client that connects again knows the policy. It is of the settings, and of the sizes
/// and times of the files at and under `sources`, whose content could take minutes.
std::string fingerprint_of(const std::vector<std::filesystem::path>& sources,
                           const PolicyOptions& options);

/// π0.5 and π0 take a robot's observation, unless an entry is named. Any other family takes its
/// entry's inputs.
std::unique_ptr<Service> open_service(const std::filesystem::path& path,
                                      const ServiceOptions& options);

std::unique_ptr<Service> make_entry_service(Policy policy, const ServiceOptions& options,
                                            std::string fingerprint = {});
std::unique_ptr<Service> make_openpi_service(const Checkpoint& checkpoint,
                                             const ServiceOptions& options);

}  // namespace motoric::serve
