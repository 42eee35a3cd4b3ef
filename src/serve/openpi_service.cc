// Serves π0.5 and π0 as openpi does, with Jetson-PI's corrected chunks.

#include <array>

#include "openpi/next_chunk.h"
#include "serve/openpi_request.h"
#include "serve/service.h"
#include "serve/stopwatch.h"

namespace motoric::serve {
namespace {

using openpi::Chunk;

class OpenpiService final : public Service {
 public:
  OpenpiService(const Checkpoint& checkpoint, const ServiceOptions& options)
      : pipeline_(checkpoint, options.policy, options.threads),
        action_size_(pipeline_.surroundings().action_size),
        fingerprint_(fingerprint_of(pipeline_.sources(), options.policy)) {}

  Message describe() const override {
    return Message()
        .count(wire::version_key, wire::protocol_version)
        .text("family", "pi05")
        .text("robot",
              openpi::robot_names.at(static_cast<std::size_t>(pipeline_.surroundings().robot)))
        .text("fingerprint", fingerprint_)
        .count("action_horizon", pipeline_.horizon())
        .count("action_size", action_size_)
        .flag("has_correction", pipeline_.can_correct())
        .flag("has_rtc", pipeline_.can_guide())
        .count("max_delay", max_delay_of(pipeline_));
  }

  /// One prefix keeps all the cores busy, so a batch would only make its first client wait.
  std::size_t max_batch() const override { return 1; }

  void answer(std::span<Exchange> exchanges) override {
    for (Exchange& exchange : exchanges) {
      try {
        const std::optional<ScheduledRequest> scheduled =
            read_scheduled(exchange.request, {.horizon = pipeline_.horizon(),
                                              .action_size = action_size_,
                                              .max_delay = max_delay_of(pipeline_)});
        const openpi::Observation observation =
            read_observation(exchange.request, pipeline_.surroundings().robot);
        const Clock::time_point start = Clock::now();
        exchange.reply = scheduled ? follow(*scheduled, observation, *exchange.session)
                                   : infer(exchange.request, observation, exchange.session->random);
        exchange.reply.map("policy_timing",
                           Message().number("infer_ms", milliseconds_since(start)));
        exchange.note_keys_other_than(known_keys(pipeline_.surroundings().robot));
      } catch (const Error& error) {
        exchange.refusal = error.what();
      }
    }
  }

 private:
  Message follow(const ScheduledRequest& asked, const openpi::Observation& observation,
                 Session& session) {
    if (!session.look.has_value()) session.look = openpi::Look();
    auto& look = std::any_cast<openpi::Look&>(session.look);
    const ChunkReply chunk =
        next_chunk(pipeline_, asked.schedule, observation, asked.view(), look, session.random);
    Message reply;
    reply.array("actions", {chunk.actions.size() / action_size_, action_size_}, chunk.actions)
        .count("first_step", chunk.first_step)
        .flag("has_looked", chunk.has_looked);
    return look.prompt_fits ? reply : reply.flag("prompt_truncated", true);
  }

  /// As in Jetson-PI, whatever fails on the corrected path gives a plain chunk that says so.
  Message infer(const Fields& request, const openpi::Observation& observation, Random& random) {
    std::optional<std::string> failure;
    const auto attempt = [&](const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        failure = error.what();
      }
    };
    std::optional<CorrectionRequest> asked;
    if (pipeline_.can_correct())
      attempt([&] { asked = read_correction(request, pipeline_.horizon(), action_size_); });

    const bool prompt_fits = pipeline_.look(observation, asked.has_value());
    Message reply;
    if (asked)
      attempt([&] { reply = asked->schedule ? in_rounds(*asked, random) : once(*asked, random); });
    if (!asked || failure) {
      pipeline_.forget_correction();
      reply = with_actions(pipeline_.sample(random));
    }
    if (failure)
      reply.flag("openpi/wm_exception_fallback_full_pi0", true)
          .text("openpi/wm_exception", *failure);
    if (!prompt_fits) reply.flag("prompt_truncated", true);
    return reply;
  }

  Message with_actions(const Chunk& chunk) const {
    return Message().array("actions", {pipeline_.horizon(), action_size_},
                           pipeline_.restore(chunk));
  }

  Message corrected(const Chunk& chunk, std::span<const float> confidences) const {
    return with_actions(chunk)
        .flag("openpi/async_world_model", true)
        .array("openpi/wm_confidence_kappa", {confidences.size()}, confidences);
  }

  Message once(CorrectionRequest asked, Random& random) {
    asked.commitment.actions = pipeline_.normalise(asked.actions);
    const std::array confidence{pipeline_.correct(asked.commitment)};
    return corrected(pipeline_.sample_from_look(asked.commitment.actions, random), confidence);
  }

  Message in_rounds(const CorrectionRequest& asked, Random& random) {
    using Test = openpi::Schedule::Test;
    const openpi::Schedule& schedule = asked.schedule.value();
    const openpi::Rounds done = run_rounds(pipeline_, schedule, pipeline_.normalise(asked.actions),
                                           asked.commitment, random);
    if (done.rows_to_execute && schedule.test == Test::replan_if_unsure)
      return replan(done, *done.rows_to_execute, schedule.overlap);

    Message reply = corrected(done.chunk, done.confidences);
    reply.flag("openpi/async_wm_multi_rollout", true)
        .count("openpi/wm_stitch_n", done.confidences.size());
    if (schedule.test != Test::none)
      reply.count("openpi/wm_adaptive_max_rounds", schedule.count_rounds(pipeline_.horizon()));
    if (done.rows_to_execute) {
      reply.flag("openpi/wm_adaptive_early_stop", true)
          .count("openpi/wm_adaptive_exec_len", *done.rows_to_execute);
    }
    return reply;
  }

  /// The rows that are still trusted, and those that bridge to the next look.
  Message replan(const openpi::Rounds& done, std::size_t trusted, std::size_t overlap) const {
    const std::vector<double> restored = pipeline_.restore(done.chunk);
    const std::vector<float> rows(restored.begin(), restored.end());
    const std::span<const float> rollout = std::span(rows).first(trusted * action_size_);
    return Message()
        .flag("openpi/wm_low_replan_two_phase", true)
        .flag("openpi/wm_low_replan_fallback_full_pi0", true)
        .count("openpi/wm_low_replan_partial_wm_ae_rounds", done.confidences.size() - 1)
        .array("openpi/wm_confidence_kappa", {done.confidences.size()}, done.confidences)
        .count("openpi/wm_low_replan_rollout_len", trusted)
        .array("openpi/wm_low_replan_rollout_actions", {trusted, action_size_}, rollout)
        .array("openpi/wm_low_replan_glue_actions", {overlap, action_size_},
               std::span(rows).subspan(rollout.size(), overlap * action_size_));
  }

  openpi::Pipeline pipeline_;
  std::size_t action_size_;
  std::string fingerprint_;
};

}  // namespace

std::unique_ptr<Service> make_openpi_service(const Checkpoint& checkpoint,
                                             const ServiceOptions& options) {
  return std::make_unique<OpenpiService>(checkpoint, options);
}

}  // namespace motoric::serve
