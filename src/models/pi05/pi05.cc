// Physical Intelligence's π0.5 and π0 (github.com/Physical-Intelligence/openpi, arXiv 2504.16054
// and 2410.24164), with Jetson-PI's future correction. SigLIP and Gemma read the cameras and the
// prompt once; a smaller Gemma then turns noise into a chunk of actions.

#include "models/pi05/pi05.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "models/foresight/correction.h"
#include "models/foresight/foresight.h"
#include "models/guide_input.h"
#include "models/pi05/config.h"
#include "models/pi05/expert.h"
#include "models/pi05/folders.h"
#include "models/pi05/siglip.h"

namespace motoric::models::pi05 {

using namespace graph;
using namespace nn;

namespace {

bool has_paligemma(const Scope& root) { return policy_of(root).has("PaliGemma"); }

std::size_t count_words(const Scope& policy) {
  return (policy / "PaliGemma" / "llm" / "embedder" / "input_embedding").shape(2)[0];
}

class Pi {
 public:
  Pi(const Source& source, Model& model)
      : model_(model),
        policy_(policy_of(source.root)),
        paligemma_(policy_ / "PaliGemma"),
        config_(read_config(source, Expert::is_pi05(policy_))),
        action_size_((policy_ / "action_in_proj" / "kernel").shape(2)[0]) {
    find_module(source);
  }

  void describe() {
    if (!Expert::is_pi05(policy_)) model_.summary = "openpi's π0";
    describe_sample(model_.add_entry("sample", "a chunk of actions, from cameras and a prompt"));
    Entry& corrected = model_.add_entry(
        "sample_corrected", "the same, for the scene that the committed actions will lead to");
    corrected.refusal = absence_;
    if (module_) describe_corrected(corrected);
    describe_encode(model_.add_entry("encode", "the slow part of either: the keys and values"));
    describe_denoise(model_.add_entry("denoise", "a chunk, from what encode and correct gave"));
    describe_guided(model_.add_entry("denoise_guided", "a chunk, drawn towards an earlier one"));
    if (!module_) return;
    describe_correct(model_.add_entry("correct", "the tokens that correct a chunk"));
    module_->add_entries();
    if (outside_) outside_->refuse_unexplained("foresight");
  }

 private:
  void find_module(const Source& source) {
    Scope params = source.root / "params" / "wm";
    const std::filesystem::path beside =
        foresight::module_in_release(policy_folder(source.checkpoint).parent_path());
    const std::string fallback = params.exists()  ? "bundled"
                                 : beside.empty() ? "none"
                                                  : beside.string();
    const std::string place = source.settings.text({"correction", std::nullopt, fallback});
    if (place != "bundled") params.skip();
    if (lower_case(place) == "none") {
      absence_ = "it needs a correction module; give one with --set correction=FOLDER";
      return;
    }
    if (place != "bundled") {
      model_.companions.push_back(
          Checkpoint::open(place, [&](std::string_view note) { model_.doubt(std::string(note)); }));
      outside_ = std::make_unique<Weights>(model_.companions.back());
      params = outside_->root() / "params";
    }
    if (const std::string_view other = foresight::find_variant(params); !other.empty()) {
      absence_ = fmt::format("it has {}, which is not supported", other);
      model_.doubt("the correction module is left out: " + absence_);
      return params.skip();
    }
    module_.emplace(params, source.settings,
                    foresight::find_record(outside_ ? model_.companions.back() : source.checkpoint),
                    model_);
    const Gemma expert(paligemma_ / "llm", "_1");
    module_->expect_sizes(Gemma(paligemma_ / "llm", "").row_size(), expert.row_size(),
                          action_size_);
  }

  Value state_input(Entry& entry) const {
    return entry.input("state", {entry.axis("batch"), action_size_});
  }

  Value noise_input(Entry& entry) const {
    return entry.input("noise", {entry.axis("batch"), config_.action_horizon, action_size_},
                       Role::random);
  }

  static Value mask_input(Entry& entry, const std::string& name, const Dims& shape) {
    entry.rules.push_back({name, is_mask, "1 for what is there, and 0 for what is not"});
    return entry.input(name, shape);
  }

  static Value is_corrected_input(Entry& entry) {
    entry.rules.push_back({"is_corrected", is_mask, "1 to correct a sample, and 0 not to"});
    return entry.optional_input("is_corrected", {entry.axis("batch")}, 1);
  }

  Observation observation_inputs(Entry& entry) const {
    const Dim batch = entry.axis("batch");
    const std::size_t side = image_side(paligemma_ / "img");
    const std::size_t words = count_words(policy_);
    const auto are_ids = [words](std::span<const float> row) {
      return std::ranges::all_of(row, [&](float id) {
        return id >= 0 && id < static_cast<float>(words) && id == std::floor(id);
      });
    };
    entry.rules.push_back({"tokens", are_ids, fmt::format("whole numbers from 0 to {}", words - 1),
                           Status::invalid_token});
    Observation observation;
    observation.tokens = entry.input("tokens", {batch, config_.max_token_len});
    observation.token_mask = mask_input(entry, "token_mask", observation.tokens.shape());
    observation.images = entry.image_input("images", {batch, view_count, side, side, 3});
    observation.image_mask = mask_input(entry, "image_mask", {batch, view_count});
    return observation;
  }

  Value summary_of(Entry& entry, const Prefix& prefix) {
    return module_->reduce(entry, prefix.hidden, {});
  }

  void describe_sample(Entry& entry) const {
    const Value state = state_input(entry);
    const Expert expert(policy_, read_observation(paligemma_, observation_inputs(entry)), state);
    entry.output("actions", expert.sample(noise_input(entry), config_.num_steps));
  }

  void describe_corrected(Entry& entry) {
    const Value state = state_input(entry);
    const Value always = broadcast_to(scalar(1), {entry.axis("batch")});
    const Prefix prefix = read_observation(paligemma_, observation_inputs(entry), always);
    const foresight::Prediction future = module_->predict(entry, summary_of(entry, prefix), state);
    const Expert expert(policy_, prefix, state, {future.mu, always});
    entry.output("actions", expert.sample(noise_input(entry), config_.num_steps));
    entry.output("mu", future.mu);
    entry.output("confidence", future.confidence);
  }

  void describe_encode(Entry& entry) {
    const Observation observation = observation_inputs(entry);
    encoded_ =
        read_observation(paligemma_, observation, module_ ? is_corrected_input(entry) : Value());
    entry.output("keys", encoded_.cache.k);
    entry.output("values", encoded_.cache.v);
    entry.output("valid", encoded_.valid);
    if (module_) entry.output("summary", summary_of(entry, encoded_));
  }

  Prefix prefix_inputs(Entry& entry) const {
    Prefix prefix;
    prefix.cache.k = entry.input("keys", encoded_.cache.k.shape());
    prefix.cache.v = entry.input("values", encoded_.cache.v.shape());
    prefix.valid = mask_input(entry, "valid", encoded_.valid.shape());
    return prefix;
  }

  void describe_guided(Entry& entry) const {
    const Value state = state_input(entry);
    const Expert expert(policy_, prefix_inputs(entry), state);
    const Value noise = noise_input(entry);
    entry.output("actions",
                 expert.sample(noise, config_.num_steps, guide_inputs(entry, noise.shape())));
  }

  void describe_denoise(Entry& entry) const {
    const Value state = state_input(entry);
    const Prefix prefix = prefix_inputs(entry);
    Condition condition;
    if (module_) {
      condition.tokens = entry.input("mu", module_->token_shape(entry.axis("batch")));
      condition.is_given = is_corrected_input(entry);
    }
    const Expert expert(policy_, prefix, state, condition);
    entry.output("actions", expert.sample(noise_input(entry), config_.num_steps));
  }

  void describe_correct(Entry& entry) {
    const Value state = state_input(entry);
    const Value summary = entry.input("summary", module_->token_shape(entry.axis("batch")));
    const foresight::Prediction future = module_->predict(entry, summary, state);
    entry.output("mu", future.mu);
    entry.output("confidence", future.confidence);
  }

  Model& model_;
  Scope policy_;
  Scope paligemma_;
  Config config_;
  std::size_t action_size_;           ///< to which states are padded too
  std::unique_ptr<Weights> outside_;  ///< a module that is a checkpoint of its own
  std::optional<foresight::Correction> module_;
  std::string absence_;  ///< why there is none
  Prefix encoded_;
};

}  // namespace

Scope policy_of(const Scope& root) {
  const Scope params = root / "params";
  return params.has("PaliGemma") ? params : params / "pi0";
}

std::size_t vocabulary_size(const Checkpoint& checkpoint) {
  Weights weights(checkpoint);
  return count_words(policy_of(weights.root()));
}

const Family pi05{
    "pi05",
    "openpi's π0.5",
    "Checked against the original code at small widths. No released checkpoint was at hand.",
    has_paligemma,
    [](const Source& source, Model& model) { Pi(source, model).describe(); },
    policy_in_release,
};

const Unsupported pi0_fast{
    "π0-FAST, or another PaliGemma with no action expert",
    [](const Scope& root) { return has_paligemma(root) && !policy_of(root).has("action_in_proj"); },
};

}  // namespace motoric::models::pi05
