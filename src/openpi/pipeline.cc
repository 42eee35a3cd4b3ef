#include "openpi/pipeline.h"

#include <algorithm>

#include "openpi/resize.h"

namespace motoric::openpi {
namespace {

constexpr std::size_t max_committed = 4096;

const std::vector<Axis>& shape_of(const Policy& policy, std::string_view input) {
  return std::ranges::find(policy.inputs(), input, &Port::name)->shape;
}

/// Fills an input, with zeros after the values.
template <class Values>
void give(Runner& runner, std::string_view name, const Values& values) {
  const std::span<float> input = runner.input(name);
  const auto end = std::ranges::transform(values, input.begin(), [](auto value) {
                     return static_cast<float>(value);
                   }).out;
  std::fill(end, input.end(), 0.0F);
}

void check(Status status) {
  if (status != Status::ok) fail("{}", describe(status));
}

}  // namespace

OpenModel open_without_surroundings(const Checkpoint& checkpoint, PolicyOptions options) try {
  for (const std::string_view name : surrounding_settings)
    options.settings.erase(std::string(name));
  return {checkpoint, options, {}};
} catch (UnknownSetting& unknown) {
  unknown.known.insert(unknown.known.end(), surrounding_settings.begin(),
                       surrounding_settings.end());
  throw UnknownSetting(unknown.name, unknown.known);
}

struct Pipeline::Loaded {
  Surroundings surroundings;
  std::vector<std::filesystem::path> sources;
  Policy encode;
  Policy denoise;
  std::optional<Policy> correct;
  std::optional<Policy> guide;

  /// All that is quick to refuse comes before the weights.
  static Loaded from(const Checkpoint& checkpoint, const PolicyOptions& options) {
    const OpenModel opened = open_without_surroundings(checkpoint, options);
    const models::Model& model = opened.model;
    Settings settings(options.settings);
    Surroundings around =
        read_surroundings(checkpoint, model, settings, or_printed(options.on_note));
    const bool has_module = std::ranges::count(model.entries, "correct", &models::Entry::name) > 0;
    const models::Entry* const correction = has_module ? &model.entry("correct") : nullptr;
    Loaded loaded{std::move(around), opened.sources(),
                  CompiledPolicy::compile(model, model.entry("encode")),
                  CompiledPolicy::compile(model, model.entry("denoise"))};
    loaded.sources.push_back(loaded.surroundings.statistics_file);
    if (const auto& tokenizer = loaded.surroundings.tokenizer)
      loaded.sources.push_back(tokenizer->file());
    if (correction != nullptr) loaded.correct = CompiledPolicy::compile(model, *correction);
    if (loaded.surroundings.guides)
      loaded.guide = CompiledPolicy::compile(model, model.entry("denoise_guided"));
    return loaded;
  }
};

Pipeline::Pipeline(const Checkpoint& checkpoint, const PolicyOptions& options, std::size_t threads)
    : Pipeline(Loaded::from(checkpoint, options), threads) {}

Pipeline::Pipeline(Loaded loaded, std::size_t threads)
    : surroundings_(std::move(loaded.surroundings)),
      sources_(std::move(loaded.sources)),
      side_(shape_of(loaded.encode, "images")[2].size),
      horizon_(shape_of(loaded.denoise, "noise")[1].size),
      padded_size_(shape_of(loaded.denoise, "noise")[2].size),
      encode_(loaded.encode, {.threads = threads}),
      denoise_(loaded.denoise, {.threads = threads}) {
  if (loaded.correct)
    correct_.emplace(*loaded.correct, RunnerOptions{{{"prefix", max_committed}}, threads});
  if (loaded.guide) guide_.emplace(*loaded.guide, RunnerOptions{.threads = threads});
}

std::vector<double> Pipeline::normalise_state(std::span<const double> state) const {
  const Scaling& scaling = surroundings_.statistics.state;
  const std::size_t most = std::min(scaling.size(), padded_size_);
  const std::size_t needed = surroundings_.robot == Robot::generic ? scaling.unpadded_size : 0;
  if (state.size() < std::max({needed, surroundings_.delta_actions, std::size_t{1}}) ||
      state.size() > most)
    fail("the state has {} values, but the policy has statistics for {}", state.size(), most);
  return surroundings_.normalise_state(state);
}

bool Pipeline::give_prompt(const Observation& observation) {
  std::vector<int> tokens = observation.tokens;
  if (tokens.empty()) {
    const auto& prompt = observation.prompt ? observation.prompt : surroundings_.default_prompt;
    if (!surroundings_.tokenizer) fail("the policy has no tokenizer; send 'tokenized_prompt'");
    if (!prompt)
      fail("there is no 'prompt'; give one, or open the policy with --set default_prompt=TEXT");
    tokens = surroundings_.tokenizer->encode(*prompt, surroundings_.has_discrete_state
                                                          ? normalise_state(state_)
                                                          : std::vector<double>());
  }
  const std::size_t room = encode_.input("tokens").size();
  const bool fits = tokens.size() <= room;
  tokens.resize(std::min(tokens.size(), room));
  give(encode_, "tokens", tokens);
  give(encode_, "token_mask", std::vector(tokens.size(), 1));
  return fits;
}

void Pipeline::give_images(const Observation& observation) {
  const std::span<std::byte> views = as_writable_bytes(encode_.input_bytes("images"));
  std::ranges::fill(views, std::byte{});
  for (std::size_t i = 0; i < observation.images.size(); ++i) {
    if (observation.images[i].size() == 0) continue;
    const Array square = resize_with_pad(observation.images[i], side_);
    std::ranges::copy(square.bytes(), &views[i * square.size()]);
  }
  give(encode_, "image_mask", observation.image_mask);
}

bool Pipeline::look(const Observation& observation, bool will_correct) {
  if (const auto views = static_cast<std::size_t>(std::ranges::count(observation.image_mask, true));
      surroundings_.cameras > 0 && views != surroundings_.cameras) {
    fail("the policy was trained with cameras={0}, and is shown {1}; to go on, --set cameras={1}",
         surroundings_.cameras, views);
  }
  ++looks_;
  state_ = observation.state;
  forget_correction();
  const bool fits = give_prompt(observation);
  give_images(observation);
  if (correct_) give(encode_, "is_corrected", std::array{will_correct});
  check(encode_.step());
  for (const char* name : {"keys", "values", "valid"}) give(denoise_, name, encode_.output(name));
  return fits;
}

void Pipeline::forget_correction() {
  samples_ = 0;
  give(denoise_, "state", normalise_state(state_));
  if (!correct_) return;
  give(denoise_, "mu", Chunk());
  give(denoise_, "is_corrected", std::array{false});
}

float Pipeline::correct(const Commitment& commitment) {
  const std::size_t rows = commitment.actions.size() / padded_size_;
  if (rows > max_committed) fail("more than {} actions are committed", max_committed);
  if (const auto [origin, max_delay, drop] = surroundings_.foresight;
      origin == ChunkOrigin::arrival &&
      (commitment.delay != static_cast<double>(rows) || rows > max_delay)) {
    fail(
        "this module's chunks begin where the committed actions end, so delta_t must be their "
        "number, up to {}; it is {}, and they are {}",
        max_delay, commitment.delay, rows);
  }
  if (!commitment.state.empty() && commitment.state.size() != state_.size()) {
    fail("the module's state has {} values, but the observed one has {}", commitment.state.size(),
         state_.size());
  }
  Runner& module = correct_.value();
  check(module.resize("prefix", std::max<std::size_t>(rows, 1)));
  give(module, "state", normalise_state(commitment.state.empty() ? state_ : commitment.state));
  give(module, "summary", encode_.output("summary"));
  give(module, "action_prefix", commitment.actions);
  give(module, "prefix_mask", std::vector(rows, 1));
  give(module, "delta_t", std::array{commitment.delay});
  check(module.step());

  give(denoise_, "mu", module.output("mu"));
  give(denoise_, "is_corrected", std::array{true});
  give(denoise_, "state", normalise_state(state_));
  const std::span<float> state = denoise_.input("state");
  for (std::size_t i = 0; i < commitment.actions.size(); ++i) {
    if (commitment.source == StateSource::last_action)
      state[i % padded_size_] = commitment.actions[i];
    if (commitment.source == StateSource::rolled_forward)
      state[i % padded_size_] += commitment.actions[i];
  }
  return module.output("confidence")[0];
}

Chunk Pipeline::sample(Random& random) { return sample_with(denoise_, random); }

Chunk Pipeline::sample_towards(const Chunk& target, std::span<const float> weights,
                               Random& random) {
  Runner& expert = guide_.value();
  for (const char* name : {"keys", "values", "valid"}) give(expert, name, encode_.output(name));
  give(expert, "state", normalise_state(state_));
  give(expert, "target", target);
  give(expert, "target_weights", weights);
  return sample_with(expert, random);
}

Chunk Pipeline::sample_from_look(const Chunk& committed, Random& random) {
  Chunk chunk = sample(random);
  if (surroundings_.foresight.origin == ChunkOrigin::arrival)
    chunk.insert(chunk.begin(), committed.begin(), committed.end());
  chunk.resize(horizon_ * padded_size_);
  return chunk;
}

Chunk Pipeline::sample_with(Runner& expert, Random& random) {
  const std::span<float> noise = expert.input("noise");
  if (const Array& given = surroundings_.noise; given.size() == 0) {
    random.fill_normal(noise);
  } else {
    const std::size_t call = samples_++ % given.shape()[0];
    std::ranges::copy(given.floats().subspan(call * noise.size(), noise.size()), noise.begin());
  }
  check(expert.step());
  const std::span<const float> actions = expert.output("actions");
  return {actions.begin(), actions.end()};
}

Chunk Pipeline::normalise(std::span<const double> actions) const {
  return surroundings_.normalise_actions(actions, state_, padded_size_);
}

std::vector<double> Pipeline::restore(std::span<const float> chunk) const {
  const std::size_t size = surroundings_.action_size;
  std::vector<double> actions(chunk.size() / padded_size_ * size);
  for (std::size_t i = 0; i < actions.size(); ++i) {
    const std::size_t column = i % size;
    actions[i] =
        surroundings_.statistics.actions.restore(column, chunk[i / size * padded_size_ + column]) +
        (column < surroundings_.delta_actions ? state_[column] : 0);
  }
  return actions;
}

}  // namespace motoric::openpi
