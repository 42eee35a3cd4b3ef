#include "checkpoint/msgpack/file.h"

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/input_file.h"
#include "checkpoint/msgpack/index.h"
#include "checkpoint/plain_array.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

/// Why a file that does not start as msgpack is of no use, and what to do.
std::string_view explain_other_format(Signature signature) {
  switch (signature) {
    case Signature::empty: return "is empty, so it was cut short; copy or download it again";
    case Signature::pickle:
      return "is a Python pickle, such as Brax's save_params writes, and pickles are never run; "
             "load it in Python and save it with Orbax";
    case Signature::zip:
    case Signature::other_archive:
      return "is an archive, not a checkpoint; unpack it, and give the folder";
    default:
      return explain_stand_in(signature).value_or(
          "is not a checkpoint; give an Orbax folder, or a msgpack file that Flax saved, or a file "
          "whose name ends in .safetensors or .npz");
  }
}

}  // namespace

TreeIndex open_msgpack_file(const fs::path& file, const PlaceholderResolver& resolve) {
  InputFile input(file);
  const std::string_view bytes = input.map();
  if (const Signature signature = signature_of_bytes(bytes); signature != Signature::msgpack_tree) {
    fail("{}: {}", file.string(), explain_other_format(signature));
  }
  const auto path = std::make_shared<const fs::path>(file);
  TreeIndex index;
  for (MsgpackLeaf& entry : parse_from(file, [&] { return index_msgpack(bytes); })) {
    if (entry.is_placeholder) {
      index.push_back(resolve(entry.leaf.path));
      continue;
    }
    std::vector<Extent> parts;
    for (const std::string_view part : entry.parts) {
      if (!part.empty()) parts.emplace_back(path, part.data() - bytes.data(), part.size());
    }
    if (!entry.number.empty()) parts.push_back(Extent::in_memory(path, std::move(entry.number)));
    auto source = entry.leaf.is_array() ? std::make_shared<PlainArray>(entry.leaf, std::move(parts))
                                        : nullptr;
    index.push_back({std::move(entry.leaf), std::move(source)});
  }
  return index;
}

}  // namespace motoric
