#include "openpi/tokenizer.h"

#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric::openpi {
namespace {

constexpr std::size_t max_tokenizer_bytes = 64 << 20;

/// Without what Python's `strip` takes from the ends.
std::string_view strip(std::string_view text) {
  static constexpr std::array<std::string_view, 29> spaces{
      " ",      "\t",     "\n",       "\v",     "\f",     "\r",     "\x1c",   "\x1d",
      "\x1e",   "\x1f",   "\xc2\x85", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002",
      "\u2003", "\u2004", "\u2005",   "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
      "\u2028", "\u2029", "\u202f",   "\u205f", "\u3000"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// 256 bins from −1 to 1, the last of which has no upper end. Below them is −1.
std::string bin_of(double value) {
  return std::to_string(static_cast<int>(std::clamp(std::floor(value * 128) + 128, -1.0, 255.0)));
}

std::string clean_prompt(std::string_view prompt) {
  std::string text(strip(prompt));
  std::ranges::replace_if(text, [](char c) { return c == '_' || c == '\n'; }, ' ');
  return text;
}

class Sentences final : public sentencepiece::SentenceIterator {
 public:
  explicit Sentences(std::span<const std::string> all) : left_(all) {}

  bool done() const override { return left_.empty(); }
  void Next() override { left_ = left_.subspan(1); }
  const std::string& value() const override { return left_.front(); }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  std::span<const std::string> left_;
};

}  // namespace

Tokenizer::Tokenizer() : processor_(std::make_shared<sentencepiece::SentencePieceProcessor>()) {}

Tokenizer Tokenizer::trained_on(const std::vector<std::string>& prompts) {
  std::vector<std::string> texts{"Task: State: Action:"};
  std::ranges::transform(prompts, std::back_inserter(texts), clean_prompt);
  Sentences sentences(texts);
  std::string model;
  Tokenizer tokenizer;
  // PaliGemma's settings, but for the size. Given as one text, they would be logged.
  const std::unordered_map<std::string, std::string> settings{
      {"model_type", "bpe"},
      {"vocab_size", "2048"},
      {"hard_vocab_limit", "false"},
      {"byte_fallback", "true"},
      {"normalization_rule_name", "identity"},
      {"add_dummy_prefix", "false"},
      {"remove_extra_whitespaces", "false"},
      {"pad_id", "0"},
      {"eos_id", "1"},
      {"bos_id", "2"},
      {"unk_id", "3"},
      {"num_threads", "1"},
      {"minloglevel", "2"}};
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &sentences, &model);
  if (!status.ok() || !tokenizer.processor_->LoadFromSerializedProto(model).ok())
    fail("no tokenizer can be trained on these prompts; give one as settings.tokenizer");
  return tokenizer;
}

std::string Tokenizer::bytes() const { return processor_->serialized_model_proto(); }

Tokenizer::Tokenizer(const std::filesystem::path& file) : Tokenizer() {
  file_ = file;
  const std::string bytes = read_file(file, max_tokenizer_bytes);
  if (!processor_->LoadFromSerializedProto(bytes).ok() || processor_->bos_id() < 0) {
    fail(
        "{}: is not a SentencePiece model with a token that begins a text; download "
        "paligemma_tokenizer.model again, and not a tokenizer.json",
        file.string());
  }
}

std::size_t Tokenizer::vocabulary_size() const {
  return static_cast<std::size_t>(processor_->GetPieceSize());
}

std::vector<int> Tokenizer::encode(std::string_view prompt, std::span<const double> state) const {
  const std::string text = clean_prompt(prompt);
  std::vector<int> ids{processor_->bos_id()};
  const auto append = [&](const std::string& part) {
    std::vector<int> more;
    if (!processor_->Encode(part, &more).ok()) fail("the prompt cannot be tokenised");
    ids.insert(ids.end(), more.begin(), more.end());
  };
  if (state.empty()) {
    append(text);
    append("\n");
  } else {
    std::vector<std::string> bins(state.size());
    std::ranges::transform(state, bins.begin(), bin_of);
    append(fmt::format("Task: {}, State: {};\nAction: ", text, join(bins, " ")));
  }
  return ids;
}

}  // namespace motoric::openpi
