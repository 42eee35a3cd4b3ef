#include "openpi/next_chunk.h"

#include <algorithm>

#include "control/timeline.h"

namespace motoric::openpi {
namespace {

bool begins_on_arrival(const Pipeline& pipeline) {
  return pipeline.surroundings().foresight.origin == ChunkOrigin::arrival;
}

class ChunkMaker {
 public:
  ChunkMaker(Pipeline& pipeline, const ChunkRequest& request, Random& random)
      : pipeline_(pipeline),
        request_(request),
        random_(random),
        width_(pipeline.surroundings().action_size),
        committed_(request.committed.size() / width_) {}

  ChunkReply plain() { return reply(pipeline_.sample(random_)); }

  ChunkReply guided() {
    if (request_.target.empty()) return plain();
    return reply(
        pipeline_.sample_towards(normalise(request_.target), request_.target_weights, random_));
  }

  /// With nothing committed there is nothing to correct, and κ₀ is for a delay of one step.
  ChunkReply corrected(std::optional<float>& confidence) {
    if (committed_ > 0) {
      confidence = correct(request_.committed);
      return sample_corrected(0);
    }
    ChunkReply chunk = plain();
    confidence = correct(std::span(chunk.actions).first(width_));
    return chunk;
  }

  /// From a look that is `age` steps old, unless the module cannot reach so far or κ < κ₀ − θ.
  std::optional<ChunkReply> from_earlier_look(std::uint64_t age, float first_confidence) {
    const std::size_t delay = age + committed_;
    if (age == 0 || age > request_.executed.size() / width_ || delay > max_delay_of(pipeline_) ||
        (!begins_on_arrival(pipeline_) && delay + committed_ > pipeline_.horizon()))
      return std::nullopt;
    const std::span<const float> past = request_.executed.last(age * width_);
    std::vector<float> actions(past.begin(), past.end());
    std::ranges::copy(request_.committed, std::back_inserter(actions));
    if (correct(actions) < first_confidence - pipeline_.surroundings().foresight.confidence_drop)
      return std::nullopt;
    ChunkReply chunk = sample_corrected(age);
    chunk.has_looked = false;
    return chunk;
  }

 private:
  Chunk normalise(std::span<const float> actions) const {
    return pipeline_.normalise(std::vector<double>(actions.begin(), actions.end()));
  }

  float correct(std::span<const float> actions) {
    const std::size_t rows = actions.size() / width_;
    return pipeline_.correct({normalise(actions), static_cast<double>(rows)});
  }

  ChunkReply sample_corrected(std::size_t age) {
    const Chunk chunk = pipeline_.sample(random_);
    if (begins_on_arrival(pipeline_)) return reply(chunk, committed_);
    return reply(std::span(chunk).subspan(age * pipeline_.padded_size()));
  }

  ChunkReply reply(std::span<const float> chunk, std::size_t first_step = 0) const {
    const std::vector<double> actions = pipeline_.restore(chunk);
    return {{actions.begin(), actions.end()}, first_step};
  }

  Pipeline& pipeline_;
  const ChunkRequest& request_;
  Random& random_;
  std::size_t width_;
  std::size_t committed_;  ///< rows
};

}  // namespace

std::size_t max_delay_of(const Pipeline& pipeline) {
  if (!pipeline.can_correct()) return 0;
  const std::size_t trained = pipeline.surroundings().foresight.max_delay;
  return begins_on_arrival(pipeline) ? trained : std::min(trained, pipeline.horizon() - 1);
}

void check_schedule(const Pipeline& pipeline, Scheduling schedule) {
  if (needs_module(schedule) && !pipeline.can_correct()) {
    fail(
        "the schedule '{}' needs a correction module, and this policy has none; train one, name "
        "one with --set correction=FOLDER, or choose synchronous, naive or rtc",
        name_of(schedule));
  }
  if (schedule == Scheduling::rtc && !pipeline.can_guide())
    fail("the schedule 'rtc' needs the expert's gradient; open the policy with --set rtc=true");
}

ChunkReply next_chunk(Pipeline& pipeline, Scheduling schedule, const Observation& observation,
                      const ChunkRequest& request, Look& look, Random& random) {
  check_schedule(pipeline, schedule);
  ChunkMaker maker(pipeline, request, random);
  if (schedule == Scheduling::confident && look.confidence && look.number == pipeline.looks() &&
      look.episode == request.episode && look.prompt == observation.prompt &&
      look.tokens == observation.tokens) {
    if (auto chunk = maker.from_earlier_look(request.step - look.step, *look.confidence))
      return *std::move(chunk);
  }
  const bool corrects = schedule == Scheduling::confident ||
                        (schedule == Scheduling::corrected && !request.committed.empty());
  const bool fits = pipeline.look(observation, corrects);
  look = {pipeline.looks(),   request.episode,    request.step,
          observation.prompt, observation.tokens, fits};
  if (corrects) return maker.corrected(look.confidence);
  return schedule == Scheduling::rtc ? maker.guided() : maker.plain();
}

}  // namespace motoric::openpi
