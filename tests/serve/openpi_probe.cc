// The steps before the model, for Python to compare with Pillow and SentencePiece.
//
//     openpi_probe resize IN.npz OUT.npz SIDE
//     openpi_probe tokens TOKENIZER PROMPT [STATE...]

#include <cstdio>

#include "checkpoint/npz.h"
#include "core/error.h"
#include "openpi/resize.h"
#include "openpi/tokenizer.h"

int main(int count, char** words) try {
  using namespace motoric;
  if (count < 4) return 2;
  if (std::string_view(words[1]) == "tokens") {
    std::vector<double> state;
    for (int i = 4; i < count; ++i) state.push_back(std::stod(words[i]));
    for (const int id : openpi::Tokenizer(words[2]).encode(words[3], state)) fmt::print("{} ", id);
    return 0;
  }
  if (count != 5) return 2;
  const NpzReader images(words[2]);
  std::map<std::string, Array> resized;
  for (const std::string& name : images.names())
    resized[name] = openpi::resize_with_pad(images.read(name), std::stoul(words[4]));
  OutputFile file(words[3]);
  write_npz(file, resized);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
