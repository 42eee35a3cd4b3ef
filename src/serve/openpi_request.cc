#include "serve/openpi_request.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "control/timeline.h"
#include "core/text.h"

namespace motoric::serve {
namespace {

using openpi::Observation;
using openpi::Robot;
using openpi::Schedule;
using openpi::StateSource;

/// As [rows, columns, 3]. A first axis of 3 is the channels.
Array read_image(const Fields& request, std::string_view key) {
  Array given = request.pixels(key);
  const Shape& shape = given.shape();
  if (shape.size() != 3 || given.size() == 0 || (shape[0] != 3 && shape[2] != 3))
    request.refuse(
        key, fmt::format("has shape {}, but must be [rows, columns, 3]", format_shape(shape)));
  if (shape[0] != 3) return given;

  Array image(DType::uint8, {shape[1], shape[2], 3});
  for (std::size_t i = 0; i < image.size(); ++i)
    image.bytes()[i] = given.bytes()[i % 3 * (image.size() / 3) + i / 3];
  return image;
}

Observation read_arm(const Fields& request, const openpi::Arm& arm) {
  Observation seen{{read_image(request, arm.cameras[0]), read_image(request, arm.cameras[1])},
                   {true, true, false}};
  for (const auto& [key, size] : arm.state) {
    // One value may come with no axis.
    std::ranges::copy(size == 1 ? std::vector{request.number(key)} : request.numbers(key, {size}),
                      std::back_inserter(seen.state));
  }
  return seen;
}

Observation read_generic(const Fields& request) {
  const std::vector<std::string>& names = openpi::camera_names;
  const Fields images = request.map("image");
  Observation seen;
  for (const std::string_view name : images.keys()) {
    const auto view = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (view == names.size()) images.refuse(name, "is no camera; they are " + join(names));
    if (!images.has(name) || seen.images.at(view).size() > 0) continue;
    seen.images.at(view) = read_image(images, name);
    seen.image_mask.at(view) =
        !request.has("image_mask") || request.map("image_mask").number(name) != 0;
  }
  if (std::ranges::count(seen.image_mask, true) == 0)
    request.refuse("image", "has no camera's view");
  seen.state = request.numbers("state", {0});
  return seen;
}

/// How many rows a mask keeps, which must be the first ones.
std::size_t count_kept(const Fields& fields, std::string_view key, std::size_t rows) {
  if (!fields.has(key)) return rows;
  const std::vector<double> mask = fields.numbers(key, {rows});
  const auto kept = static_cast<std::size_t>(std::ranges::count(mask, 1.0));
  if (!std::ranges::is_sorted(mask, std::greater()) || kept + std::ranges::count(mask, 0.0) != rows)
    fields.refuse(key, "must be true for each row that is there, and then false for the padding");
  return kept;
}

std::vector<int> read_tokens(const Fields& request) {
  constexpr std::string_view key = "tokenized_prompt";
  const std::vector<double> ids = request.numbers(key, {0});
  std::vector<int> tokens(count_kept(request, "tokenized_prompt_mask", ids.size()));
  if (tokens.empty()) request.refuse(key, "is empty");
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (ids[i] < 0 || ids[i] > 1 << 24 || ids[i] != std::floor(ids[i]))
      request.refuse(key, "must be token ids");
    tokens[i] = static_cast<int>(ids[i]);
  }
  return tokens;
}

StateSource read_state_source(const Fields& options) {
  constexpr std::string_view key = "ae_proprio_source";
  const std::string name = options.has(key) ? options.text(key) : "vlash_last_action";
  if (name == "prefix_t") return StateSource::observed;
  if (name == "future_rollout") return StateSource::rolled_forward;
  if (name != "vlash_last_action")
    options.refuse(key, "must be prefix_t, future_rollout or vlash_last_action");
  return StateSource::last_action;
}

Schedule read_schedule(const Fields& rounds, std::size_t horizon) {
  const double stride = std::nearbyint(rounds.number("delta_t"));  // half to even
  if (stride < 1 || stride > 1e6) rounds.refuse("delta_t", "must round to 1 or more steps");
  const Schedule::Test adaptive = rounds.flag("adaptive_kappa_low_replan")
                                      ? Schedule::Test::replan_if_unsure
                                      : Schedule::Test::stop_if_surer;
  const Schedule schedule{
      .rounds = rounds.count("num_rounds", 1, 1'000'000),
      .overlap = rounds.count("overlap", 1, horizon),
      .stride = static_cast<std::size_t>(stride),
      .test = rounds.flag("adaptive_kappa") ? adaptive : Schedule::Test::none,
      .threshold = rounds.has("kappa_delta") ? rounds.number("kappa_delta") : 0.2};
  schedule.count_rounds(horizon);
  return schedule;
}

}  // namespace

Observation read_observation(const Fields& request, Robot robot) {
  const openpi::Arm* const arm = openpi::find_arm(robot);
  Observation seen = arm != nullptr ? read_arm(request, *arm) : read_generic(request);
  if (request.has("prompt")) seen.prompt = request.text("prompt");
  if (request.has("tokenized_prompt")) seen.tokens = read_tokens(request);
  return seen;
}

std::vector<std::string> known_keys(Robot robot) {
  std::vector<std::string> keys{"image", "image_mask", "state"};
  if (const openpi::Arm* const arm = openpi::find_arm(robot)) {
    keys.assign(arm->cameras.begin(), arm->cameras.end());
    for (const openpi::Arm::Part& part : arm->state) keys.emplace_back(part.key);
  }
  keys.insert(keys.end(), {"prompt", "tokenized_prompt", "tokenized_prompt_mask", "openpi/async",
                           "motoric/schedule"});
  return keys;
}

std::optional<CorrectionRequest> read_correction(const Fields& request, std::size_t horizon,
                                                 std::size_t action_size) {
  if (!request.has("openpi/async")) return std::nullopt;
  const Fields options = request.map("openpi/async");
  if (!options.flag("use_world_model")) return std::nullopt;

  CorrectionRequest asked;
  asked.commitment.source = read_state_source(options);
  if (options.has("wm_proprio_t")) asked.commitment.state = options.numbers("wm_proprio_t", {0});
  if (!options.has("wm_multi_rollout") || !options.map("wm_multi_rollout").flag("enabled")) {
    asked.commitment.delay = options.number("delta_t");
    asked.actions = options.numbers("action_prefix", {0, action_size});
    asked.actions.resize(action_size *
                         count_kept(options, "prefix_mask", asked.actions.size() / action_size));
    return asked;
  }

  const Fields rounds = options.map("wm_multi_rollout");
  asked.commitment.delay = rounds.number("delta_t");
  asked.schedule = read_schedule(rounds, horizon);
  asked.actions = options.numbers("wm_seed_chunk", {horizon, action_size});
  if (rounds.has("prev_chunk_tail")) {
    std::ranges::copy(rounds.numbers("prev_chunk_tail", {asked.schedule->overlap, action_size}),
                      asked.actions.begin());
  }
  return asked;
}

std::optional<ScheduledRequest> read_scheduled(const Fields& request, const ChunkShape& shape) {
  if (!request.has("motoric/schedule")) return std::nullopt;
  const Fields options = request.map("motoric/schedule");
  const auto schedule = std::ranges::find(schedule_names, options.text("schedule"));
  if (schedule == schedule_names.end())
    options.refuse("schedule", "must be one of " + join(schedule_names));
  const auto counter = [&](std::string_view key) {
    return options.has(key) ? options.count(key, 0, std::size_t{1} << 53) : 0;
  };
  const auto floats = [&](std::string_view key, const Shape& sizes) {
    const std::vector<double> values = options.numbers(key, sizes);
    return std::vector<float>(values.begin(), values.end());
  };
  const auto rows = [&](std::string_view key, std::size_t most) {
    if (!options.has(key)) return std::vector<float>();
    std::vector<float> values = floats(key, {0, shape.action_size});
    if (values.size() > most * shape.action_size)
      options.refuse(key, fmt::format("has more than the {} rows that this policy takes", most));
    return values;
  };
  ScheduledRequest asked{static_cast<Scheduling>(schedule - schedule_names.begin()),
                         counter("episode"),
                         counter("step"),
                         rows("committed", shape.max_delay),
                         rows("executed", shape.max_delay),
                         rows("target", shape.horizon)};
  if (!asked.target.empty())
    asked.target_weights = floats("target_weights", {asked.target.size() / shape.action_size});
  return asked;
}

}  // namespace motoric::serve
