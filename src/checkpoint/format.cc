#include "checkpoint/format.h"

#include "core/text.h"

namespace motoric {

Format format_of(const std::filesystem::path& path) {
  const std::string ending = lower_case(path.extension().native());
  if (ending == ".msgpack") return Format::msgpack;
  if (ending == ".safetensors") return Format::safetensors;
  return ending == ".npz" ? Format::npz : Format::orbax;
}

}  // namespace motoric
