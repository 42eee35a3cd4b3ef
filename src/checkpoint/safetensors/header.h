#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.h"

/// Hugging Face's safetensors: a u64 length, a JSON header of that length, then the elements.
namespace motoric::safetensors {

constexpr std::string_view metadata_key = "__metadata__";

struct Tensor {
  std::string name;
  DType dtype = DType::float32;
  Shape shape;
  std::uint64_t offset = 0;  ///< from the start of the file
  std::uint64_t size = 0;
  std::string unsupported;  ///< why it cannot be read, if so
};

struct Header {
  std::vector<Tensor> tensors;  ///< in the header's order
  std::map<std::string, std::string> metadata;
};

/// Takes the whole file, and looks at no element. The tensors must cover the rest of it exactly.
/// Throws Malformed or Unsupported.
Header decode_header(std::string_view file);

/// "F32" and the like; nothing for a type that the format lacks.
std::optional<std::string_view> type_code(DType dtype);

}  // namespace motoric::safetensors
