#include "train/pi05/batches.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/pi05/prefix.h"
#include "openpi/resize.h"

namespace motoric::train::pi05 {
namespace {

using data::Demonstration;

/// One episode in so many is held out, from the first on.
constexpr std::size_t held_out_interval = 50;

/// With zeros after the values.
template <class Range>
void write_padded(const Range& values, std::span<float> place) {
  std::ranges::fill(place, 0.0F);
  for (std::size_t i = 0; i < std::min(place.size(), values.size()); ++i)
    place[i] = static_cast<float>(values[i]);
}

}  // namespace

Batches::Batches(const data::Demonstrations& data, const openpi::Surroundings& around,
                 const Setup& setup, double plain_share)
    : data_(data), around_(around), setup_(setup), plain_share_(plain_share) {
  check_fit();
  bool is_noted = false;
  for (const Demonstration& episode : data.episodes) {
    starts_.push_back(starts_.back() + episode.rows());
    const std::size_t tokens = tokens_at(episode, 0).size();
    if (tokens <= setup.prompt_length || std::exchange(is_noted, true)) continue;
    print_note(fmt::format("{}: its prompt has {} tokens, and is cut to max_token_len, {}",
                           episode.place, tokens, setup.prompt_length));
  }
}

void Batches::check_fit() const {
  const auto require = [&](bool holds, std::string_view what, std::size_t found, std::size_t most,
                           std::string_view cure) {
    if (holds) return;
    fail("{}: has {} {}, but the policy takes {}; {}", data_.path.string(), found, what, most,
         cure);
  };
  const std::size_t states = data_.state_size();
  const std::size_t actions = data_.columns.actions;
  const openpi::Scaling& known = around_.statistics.state;
  constexpr std::string_view widen = "give a new policy a larger model.action_dim";
  constexpr std::string_view measure = "for another robot, set `statistics: data`";
  require(setup_.views <= models::pi05::view_count, "cameras", setup_.views,
          models::pi05::view_count, "leave some out");
  require(states <= setup_.state_size, "values of state", states, setup_.state_size, widen);
  require(actions <= setup_.action_size, "actions", actions, setup_.action_size, widen);
  require(states >= std::max(known.unpadded_size, around_.delta_actions) && states <= known.size(),
          "values of state", states, known.unpadded_size, measure);
  require(actions == around_.action_size, "actions", actions, around_.action_size, measure);
}

std::size_t Batches::episode_of(std::size_t frame) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, frame) - starts_.begin()) - 1;
}

/// The expert's actions count up to its next lapse: what follows that is no plan from this state.
Batches::Targets Batches::targets_of(const Draw& draw) const {
  const std::size_t first = draw.t + (draw.is_corrected ? draw.delay : 0);
  const std::size_t origin =
      around_.foresight.origin == openpi::ChunkOrigin::arrival ? first : draw.t;
  const std::size_t end = first + data_.episodes[draw.episode].expert_runs[first];
  return {origin, first - origin, std::min(end - origin, setup_.horizon)};
}

Batches::Batch Batches::draw(const StageKind& stage, Side side, std::size_t count,
                             Random& random) const {
  constexpr std::size_t most_tries = 1'000'000;
  Batch batch;
  for (std::size_t tries = 0; batch.size() < count; ++tries) {
    if (tries == most_tries) {
      fail("{}: no {} episode has an expert's action {} steps after a frame; give longer episodes",
           data_.path.string(), side == Side::training ? "training" : "held-out",
           stage.has_module() ? "some" : "0");
    }
    const std::size_t frame = random.bits() % frames();
    Draw draw{episode_of(frame)};
    if ((draw.episode % held_out_interval == 0) != (side == Side::held_out)) continue;
    draw.t = frame - starts_[draw.episode];
    if (stage.has_module()) {
      draw.delay = 1 + random.bits() % setup_.max_delay;
      draw.later = random.bits() % draw.delay;
      draw.is_corrected = random.uniform() >= plain_share_;
    }
    draw.seed = random.bits();
    if (draw.t + draw.delay >= data_.episodes[draw.episode].rows()) continue;
    if (const Targets targets = targets_of(draw);
        stage.flow != StageKind::Flow::none && targets.begin >= targets.end)
      continue;
    batch.push_back(draw);
    tries = 0;
  }
  return batch;
}

std::vector<double> Batches::state_at(const Demonstration& episode, std::size_t t) const {
  const auto row = std::span(episode.states).subspan(t * data_.state_size(), data_.state_size());
  return {row.begin(), row.end()};
}

std::vector<int> Batches::tokens_at(const Demonstration& episode, std::size_t t) const {
  const std::optional<std::string>& prompt =
      episode.prompt ? episode.prompt : around_.default_prompt;
  if (!prompt) {
    fail("{}: has no attribute 'prompt'; add one, or give settings.default_prompt", episode.place);
  }
  return around_.tokenizer.value().encode(
      *prompt, around_.has_discrete_state ? around_.normalise_state(state_at(episode, t))
                                          : std::vector<double>());
}

/// In the model's space, for a policy that observed the step `seen`.
std::vector<float> Batches::actions_from(const Demonstration& episode, std::size_t seen,
                                         std::size_t first, std::size_t count) const {
  const auto rows =
      std::span(episode.actions).subspan(first * around_.action_size, count * around_.action_size);
  return around_.normalise_actions(std::vector<double>(rows.begin(), rows.end()),
                                   state_at(episode, seen), setup_.action_size);
}

void Batches::fill_observation(const Demonstration& episode, std::size_t t,
                               const Sample& sample) const {
  auto pixel = sample["images"].begin();
  for (std::size_t view = 0; view < setup_.views; ++view) {
    const Array image = openpi::resize_with_pad(data_.image(episode, view, t), setup_.image_side);
    for (const std::byte value : image.bytes()) *pixel++ = std::to_integer<std::uint8_t>(value);
  }
  std::ranges::fill(sample["image_mask"], 1.0F);
  const std::vector<int> tokens = tokens_at(episode, t);
  write_padded(tokens, sample["tokens"]);
  write_padded(std::vector(tokens.size(), 1), sample["token_mask"]);
}

// t = 0.001 + 0.999·Beta(1.5, 1)
void Batches::fill_flow(const Draw& draw, float row_weight, const Sample& sample) const {
  const Demonstration& episode = data_.episodes[draw.episode];
  const auto [origin, begin, end] = targets_of(draw);
  fill_observation(episode, draw.t, sample);
  write_padded(around_.normalise_state(
                   state_at(episode, setup_.sees_future_state ? origin + begin : draw.t)),
               sample["state"]);
  write_padded(std::array{draw.is_corrected}, sample["is_corrected"]);

  const std::span<float> actions = sample["actions"];
  write_padded(actions_from(episode, draw.t, origin, end), actions);
  for (std::size_t i = end * setup_.action_size; i < actions.size(); ++i)
    actions[i] = actions[i - setup_.action_size];
  const std::span<float> weights = sample["action_weights"];
  for (std::size_t row = 0; row < weights.size(); ++row)
    weights[row] = row >= begin && row < end ? row_weight : 0;

  Random random(draw.seed);
  random.fill_normal(sample["noise"]);
  sample["time"][0] = static_cast<float>(0.001 + 0.999 * std::pow(random.uniform(), 1 / 1.5));
}

void Batches::fill_meanwhile(const Draw& draw, std::size_t skipped, const std::string& ending,
                             const HiddenCache& cache, const Sample& sample) const {
  if (sample["hidden" + ending].empty()) return;
  const Demonstration& episode = data_.episodes[draw.episode];
  const std::size_t t = draw.t + skipped;
  const std::size_t delay = draw.delay - skipped;
  cache.read(starts_[draw.episode] + t, sample["hidden" + ending]);
  write_padded(around_.normalise_state(state_at(episode, t)), sample["proprio" + ending]);
  write_padded(actions_from(episode, t, t, delay), sample["action_prefix" + ending]);
  write_padded(std::vector(delay, 1), sample["prefix_mask" + ending]);
  write_padded(std::array{delay}, sample["delta_t" + ending]);
}

std::size_t Batches::complete(HiddenCache& cache, const StageKind& stage, const Batch& batch,
                              const std::function<Lanes&()>& compute) const {
  std::vector<std::size_t> missing;
  for (const Draw& draw : batch) {
    const auto need = [&](bool is_read, std::size_t steps) {
      const std::size_t frame = starts_[draw.episode] + draw.t + steps;
      if (is_read && cache.reserve(frame)) missing.push_back(frame);
    };
    need(stage.reads_hidden_states(), draw.delay);
    need(stage.fit != StageKind::Fit::none, 0);
    need(stage.is_consistent, draw.later);
  }
  if (missing.empty()) return 0;
  compute()(
      missing.size(),
      [&](std::size_t i, const Sample& sample) {
        const std::size_t episode = episode_of(missing[i]);
        fill_observation(data_.episodes[episode], missing[i] - starts_[episode], sample);
      },
      [&](std::size_t i, const Sample& sample) {
        cache.write(missing[i], sample.output("hidden"));
      });
  return missing.size();
}

Fill Batches::filler(const Batch& batch, const HiddenCache& cache) const {
  std::size_t rows = 0;
  for (const Draw& draw : batch) {
    const Targets targets = targets_of(draw);
    rows += targets.end - std::min(targets.begin, targets.end);
  }
  const float row_weight =
      static_cast<float>(batch.size()) / static_cast<float>(std::max<std::size_t>(rows, 1));
  return [this, &batch, &cache, row_weight](std::size_t number, const Sample& sample) {
    const Draw& draw = batch[number];
    if (!sample["actions"].empty()) fill_flow(draw, row_weight, sample);
    if (const std::span<float> future = sample["hidden_future"]; !future.empty())
      cache.read(starts_[draw.episode] + draw.t + draw.delay, future);
    fill_meanwhile(draw, 0, "", cache, sample);
    fill_meanwhile(draw, draw.later, "_later", cache, sample);
  };
}

}  // namespace motoric::train::pi05
