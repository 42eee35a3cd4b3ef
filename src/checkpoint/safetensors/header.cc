#include "checkpoint/safetensors/header.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/faults.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/limits.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric::safetensors {
namespace {

using enum DType;
constexpr std::array<std::pair<std::string_view, DType>, 16> codes{{
    {"BOOL", boolean},
    {"I8", int8},
    {"I16", int16},
    {"I32", int32},
    {"I64", int64},
    {"U8", uint8},
    {"U16", uint16},
    {"U32", uint32},
    {"U64", uint64},
    {"F8_E4M3", float8_e4m3fn},
    {"F8_E5M2", float8_e5m2},
    {"BF16", bfloat16},
    {"F16", float16},
    {"F32", float32},
    {"F64", float64},
    {"C64", complex64},
}};

/// One member of the header: {"dtype": "F32", "shape": [...], "data_offsets": [begin, end]}.
struct Member {
  std::string name;
  std::string code;
  std::optional<Shape> shape;
  std::vector<std::uint64_t> range;

  void take(std::span<const std::string> path, const Json& value) {
    if (path.size() < 2) return;
    if (path[1] == "dtype" && value.is_string()) value.get_to(code);
    if (path[1] != "shape" && path[1] != "data_offsets") return;
    if (path[1] == "shape" && !shape) shape.emplace();
    if (path.size() == 2 && value.is_array()) return;  // an empty one
    auto& list = path[1] == "shape" ? *shape : range;
    if (path.size() != 3 || !value.is_number_unsigned() || list.size() > limits::rank) {
      malformed("the {} of '{}' is not a short list of sizes", path[1], printable(name));
    }
    list.push_back(value.get<std::uint64_t>());
  }

  Tensor finish(std::uint64_t data_start, std::uint64_t data_size) && {
    if (code.empty() || !shape || range.size() != 2 || range[0] > range[1]) {
      malformed("the tensor '{}' lacks a dtype, a shape or a range", printable(name));
    }
    if (range[1] > data_size) {
      malformed("it is cut short: '{}' ends at byte {} of its data, which has {}", printable(name),
                range[1], data_size);
    }
    Tensor tensor{
        std::move(name), {}, std::move(*shape), data_start + range[0], range[1] - range[0]};
    const auto* const known = std::ranges::find(codes, code, [](auto pair) { return pair.first; });
    if (known == codes.end()) {
      tensor.unsupported = fmt::format("the dtype '{}' is not supported", printable(code));
      return tensor;
    }
    tensor.dtype = known->second;
    if (const auto needed = checked_byte_size(tensor.dtype, tensor.shape); needed != tensor.size) {
      malformed("'{}' has {} bytes, but {} {} needs {}", printable(tensor.name), tensor.size,
                dtype_name(tensor.dtype), format_shape(tensor.shape), needed);
    }
    return tensor;
  }
};

std::vector<Member> scan_members(std::string_view text, Header& header) try {
  std::vector<Member> members;
  scan_json(text, "its header", [&](std::span<const std::string> path, const Json& value) {
    if (path.empty()) return;
    if (path[0] == metadata_key) {
      if (path.size() == 2 && value.is_string()) value.get_to(header.metadata[path[1]]);
      return;
    }
    if (members.empty() || members.back().name != path[0]) {
      limits::leaves.check(members.size() + 1, "its tree");
      members.push_back({path[0]});
    }
    members.back().take(path, value);
  });
  return members;
} catch (const Unsupported&) {
  throw;
} catch (const Error& error) {
  throw Malformed(error.what());
}

void check_cover(const std::vector<Tensor>& tensors, std::uint64_t start, std::uint64_t end) {
  std::unordered_set<std::string_view> names;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges{{end, 0}};
  for (const Tensor& tensor : tensors) {
    if (!names.insert(tensor.name).second) malformed("it lists '{}' twice", printable(tensor.name));
    ranges.emplace_back(tensor.offset, tensor.size);
  }
  std::ranges::sort(ranges);
  for (const auto& [offset, size] : ranges) {
    if (offset != start) malformed("its tensors overlap or leave a gap at byte {}", start);
    start += size;
  }
}

}  // namespace

Header decode_header(std::string_view file) {
  ByteReader reader(file);
  const auto length = reader.fixed<std::uint64_t>();
  if (!reader.rest().starts_with('{')) malformed("it does not start as a safetensors file does");
  if (length > reader.rest().size()) {
    malformed("it is cut short: its header needs {} bytes, and it has {}", length, file.size());
  }
  limits::metadata_bytes.check(length, "its header");
  const std::string_view text = reader.take(length);
  const std::uint64_t data_start = sizeof length + length;
  Header header;
  for (Member& member : scan_members(text, header)) {
    header.tensors.push_back(std::move(member).finish(data_start, reader.rest().size()));
  }
  check_cover(header.tensors, data_start, file.size());
  return header;
}

std::optional<std::string_view> type_code(DType dtype) {
  for (const auto& [code, candidate] : codes) {
    if (candidate == dtype) return code;
  }
  return std::nullopt;
}

}  // namespace motoric::safetensors
