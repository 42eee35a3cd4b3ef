// Serves π0.5 and π0 as openpi does, with Jetson-PI's corrected chunks.

#include <array>

#include "serve/openpi_request.h"
#include "serve/service.h"
#include "serve/stopwatch.h"

namespace motoric::serve {
namespace {

using openpi::Chunk;

class OpenpiService final : public Service {
 public:
  OpenpiService(const std::filesystem::path& path, const ServiceOptions& options)
      : pipeline_(path, options.policy, options.threads),
        action_size_(pipeline_.surroundings().action_size) {}

  Reply describe() const override {
    constexpr std::array robots{"libero", "droid", "generic"};
    return Reply()
        .text("family", "pi05")
        .text("robot", robots.at(static_cast<std::size_t>(pipeline_.surroundings().robot)))
        .count("action_horizon", pipeline_.horizon())
        .count("action_size", action_size_)
        .flag("has_correction", pipeline_.can_correct());
  }

  /// One prefix keeps all the cores busy, so a batch would only make its first client wait.
  std::size_t max_batch() const override { return 1; }

  void answer(std::span<Exchange> exchanges) override {
    for (Exchange& exchange : exchanges) {
      try {
        exchange.reply = infer(exchange.request, exchange.session->random);
        exchange.note_keys_other_than(known_keys(pipeline_.surroundings().robot));
      } catch (const Error& error) {
        exchange.refusal = error.what();
      }
    }
  }

 private:
  /// As in Jetson-PI, whatever fails on the corrected path gives a plain chunk that says so.
  Reply infer(const Fields& request, Random& random) {
    const openpi::Observation observation =
        read_observation(request, pipeline_.surroundings().robot);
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

    const Clock::time_point start = Clock::now();
    const bool prompt_fits = pipeline_.look(observation, asked.has_value());
    Reply reply;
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
    return reply.map("policy_timing", Reply().number("infer_ms", milliseconds_since(start)));
  }

  Reply with_actions(const Chunk& chunk) const {
    return Reply().array("actions", {pipeline_.horizon(), action_size_}, pipeline_.restore(chunk));
  }

  Reply corrected(const Chunk& chunk, std::span<const float> confidences) const {
    return with_actions(chunk)
        .flag("openpi/async_world_model", true)
        .array("openpi/wm_confidence_kappa", {confidences.size()}, confidences);
  }

  Reply once(CorrectionRequest asked, Random& random) {
    asked.commitment.actions = pipeline_.normalise(asked.actions);
    const std::array confidence{pipeline_.correct(asked.commitment)};
    return corrected(pipeline_.sample(random), confidence);
  }

  Reply in_rounds(const CorrectionRequest& asked, Random& random) {
    using Test = openpi::Schedule::Test;
    const openpi::Schedule& schedule = asked.schedule.value();
    const openpi::Rounds done = run_rounds(pipeline_, schedule, pipeline_.normalise(asked.actions),
                                           asked.commitment, random);
    if (done.rows_to_execute && schedule.test == Test::replan_if_unsure)
      return replan(done, *done.rows_to_execute, schedule.overlap);

    Reply reply = corrected(done.chunk, done.confidences);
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
  Reply replan(const openpi::Rounds& done, std::size_t trusted, std::size_t overlap) const {
    const std::vector<double> restored = pipeline_.restore(done.chunk);
    const std::vector<float> rows(restored.begin(), restored.end());
    const std::span<const float> rollout = std::span(rows).first(trusted * action_size_);
    return Reply()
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
};

}  // namespace

std::unique_ptr<Service> make_openpi_service(const std::filesystem::path& path,
                                             const ServiceOptions& options) {
  return std::make_unique<OpenpiService>(path, options);
}

}  // namespace motoric::serve
