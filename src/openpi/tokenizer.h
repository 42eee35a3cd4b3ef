#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace motoric::openpi {

/// Turns a task's description into PaliGemma's tokens, as openpi does.
class Tokenizer {
 public:
  /// Throws unless the file is a SentencePiece model.
  explicit Tokenizer(const std::filesystem::path& file);
  /// A small one for a new policy, in which the words of these prompts are pieces. It spells any
  /// other text by its bytes.
  static Tokenizer trained_on(const std::vector<std::string>& prompts);

  std::size_t vocabulary_size() const;
  /// Empty if it was trained here.
  const std::filesystem::path& file() const { return file_; }
  /// As a file holds it.
  std::string bytes() const;

  /// If `state` is not empty, it is normalised and not padded, and is spelled out in the prompt.
  /// The result is neither cut nor padded.
  std::vector<int> encode(std::string_view prompt, std::span<const double> state) const;

 private:
  Tokenizer();

  std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
  std::filesystem::path file_;
};

}  // namespace motoric::openpi
