#include "checkpoint/numpy/typestr.h"

#include <array>
#include <utility>

namespace motoric {
namespace {

using enum DType;
constexpr std::array<std::pair<std::string_view, DType>, 14> codes{{
    {"b1", boolean},
    {"i1", int8},
    {"i2", int16},
    {"i4", int32},
    {"i8", int64},
    {"u1", uint8},
    {"u2", uint16},
    {"u4", uint32},
    {"u8", uint64},
    {"f2", float16},
    {"f4", float32},
    {"f8", float64},
    {"c8", complex64},
    {"c16", complex128},
}};

}  // namespace

std::optional<StoredType> parse_typestr(std::string_view code) {
  if (code.find_first_of("<>|=") != 0) return std::nullopt;
  for (const auto& [name, dtype] : codes) {
    if (code.substr(1) == name) return StoredType{dtype, code[0] == '>'};
  }
  return std::nullopt;
}

std::optional<std::string> format_typestr(DType dtype) {
  for (const auto& [name, candidate] : codes) {
    if (candidate == dtype) return (item_size(dtype) == 1 ? "|" : "<") + std::string(name);
  }
  return std::nullopt;
}

}  // namespace motoric
