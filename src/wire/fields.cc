#include "wire/fields.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/numpy/typestr.h"
#include "core/text.h"

namespace motoric::wire {
namespace {

using List = MsgpackValue::List;
using Map = MsgpackValue::Map;

constexpr std::size_t max_rank = 8;

std::optional<std::string_view> bytes_of(const MsgpackValue& value) {
  if (const auto* const text = value.as<std::string_view>()) return *text;
  if (const auto* const binary = value.as<MsgpackValue::Binary>()) return binary->bytes;
  return std::nullopt;
}

/// Under a key that is a string, or bytes.
const MsgpackValue* member(const MsgpackValue& value, std::string_view key) {
  const Map* const map = value.as<Map>();
  for (std::size_t i = 0; map != nullptr && i < map->keys_and_values.size(); i += 2) {
    if (bytes_of(map->keys_and_values[i]) == key) return &map->keys_and_values[i + 1];
  }
  return nullptr;
}

/// The parts of a packed array.
struct Packed {
  std::string_view type;
  Shape shape;
  std::string_view data;
};

std::optional<Packed> find_packed(const MsgpackValue& value) {
  if (member(value, "__ndarray__") == nullptr) return std::nullopt;
  const auto part = [&](std::string_view name) -> const MsgpackValue& {
    const MsgpackValue* const found = member(value, name);
    if (found == nullptr) malformed("is an array with no {}", name);
    return *found;
  };
  const auto type = bytes_of(part("dtype"));
  const auto data = bytes_of(part("data"));
  const List* const sizes = part("shape").as<List>();
  if (!type || !data || sizes == nullptr || sizes->items.size() > max_rank)
    malformed("is not an array of at most {} axes, as openpi's client packs one", max_rank);

  Packed packed{*type, {}, *data};
  for (const MsgpackValue& item : sizes->items) {
    const auto* const size = item.as<std::int64_t>();
    if (size == nullptr || *size < 0) malformed("has a shape that is not a list of sizes");
    packed.shape.push_back(static_cast<std::size_t>(*size));
  }
  return packed;
}

Array unpack(const Packed& packed) {
  const std::optional<StoredType> type = parse_typestr(packed.type);
  if (!type || number_kind(type->dtype) == NumberKind::complex)
    malformed("has the type '{}', but must be real numbers", excerpt(packed.type));
  const std::size_t item = item_size(type->dtype);
  const auto times = [](double bytes, std::size_t size) {
    return bytes * static_cast<double>(size);
  };
  if (std::accumulate(packed.shape.begin(), packed.shape.end(), static_cast<double>(item), times) !=
      static_cast<double>(packed.data.size())) {
    malformed("has {} bytes, which is not {} of {}", packed.data.size(), format_shape(packed.shape),
              dtype_name(type->dtype));
  }
  Array array(type->dtype, packed.shape);
  std::ranges::copy(as_bytes(std::span(packed.data)), array.bytes().begin());
  for (std::size_t i = 0; type->big_endian && i < array.size(); ++i)
    std::ranges::reverse(array.bytes().subspan(i * item, item));
  return array;
}

std::vector<double> doubles_of(const Array& array) {
  std::vector<double> values(array.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = decode_element(array.dtype(), &array.bytes()[i * item_size(array.dtype())]);
  return values;
}

/// Appends the numbers in nested lists, and gives their shape.
Shape collect(const MsgpackValue& value, std::vector<double>& numbers, bool& are_integers) {
  const auto scalar = [&](auto number) {
    are_integers &=
        std::is_integral_v<decltype(number)> && std::abs(static_cast<double>(number)) < 1e18;
    numbers.push_back(static_cast<double>(number));
    return Shape();
  };
  if (const auto* const flag = value.as<bool>()) return scalar(*flag);
  if (const auto* const whole = value.as<std::int64_t>()) return scalar(*whole);
  if (const auto* const large = value.as<std::uint64_t>()) return scalar(*large);
  if (const auto* const real = value.as<double>()) return scalar(*real);
  if (const MsgpackValue* const data = member(value, "data");
      data != nullptr && member(value, "__npgeneric__") != nullptr) {
    return collect(*data, numbers, are_integers);
  }
  if (const std::optional<Packed> packed = find_packed(value)) {
    if (packed->data.size() > max_message_values - std::min(numbers.size(), max_message_values))
      malformed("is a list of too many numbers; send it as one array");
    const Array part = unpack(*packed);
    are_integers &= part.dtype() == DType::uint8;
    std::ranges::copy(doubles_of(part), std::back_inserter(numbers));
    return packed->shape;
  }
  const List* const list = value.as<List>();
  if (list == nullptr) malformed("must be numbers");
  std::optional<Shape> inner;
  for (const MsgpackValue& item : list->items) {
    const Shape shape = collect(item, numbers, are_integers);
    if (inner.value_or(shape) != shape) malformed("has rows of different lengths");
    inner = shape;
  }
  Shape shape = inner.value_or(Shape());
  shape.insert(shape.begin(), list->items.size());
  return shape;
}

/// NumPy pads its strings with zeros.
std::string from_utf32(std::string_view units, bool is_big_endian) {
  std::string text;
  for (; units.size() >= 4; units.remove_prefix(4)) {
    std::uint32_t code = 0;
    for (std::size_t i = 0; i < 4; ++i)
      code = code << 8U | static_cast<std::uint8_t>(units[is_big_endian ? i : 3 - i]);
    if (code > 0x10ffff) malformed("is not valid text");
    append_utf8(text, code);
  }
  return text;
}

std::string text_of(const MsgpackValue& value) {
  if (const auto bytes = bytes_of(value)) return std::string(*bytes);
  const std::optional<Packed> packed = find_packed(value);
  const std::string_view kind = packed ? packed->type.substr(0, 2) : "";
  if (!packed || (kind != "<U" && kind != ">U" && kind != "|S") ||
      element_count(packed->shape) != 1)
    malformed("must be one string");
  std::string text =
      kind == "|S" ? std::string(packed->data) : from_utf32(packed->data, kind == ">U");
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

}  // namespace

MsgpackValue parse_message(std::string_view bytes, std::string_view kind) try {
  MsgpackValue request = parse_msgpack(bytes, [](std::size_t values, std::size_t depth) {
    if (depth > max_message_depth) malformed("it is nested more than {} deep", max_message_depth);
    if (values > max_message_values)
      malformed("it has more than {} values; send arrays, not lists", max_message_values);
  });
  if (request.as<Map>() == nullptr) malformed("it is not a map");
  return request;
} catch (const Malformed& cause) {
  fail("the {} cannot be read: {}", kind, cause.what());
}

bool Fields::has(std::string_view key) const {
  const MsgpackValue* const value = member(*map_, key);
  return value != nullptr && value->as<std::monostate>() == nullptr;
}

std::vector<std::string_view> Fields::keys() const {
  const std::vector<MsgpackValue>& items = map_->as<Map>()->keys_and_values;
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < items.size(); i += 2) {
    if (const auto name = bytes_of(items[i])) names.push_back(*name);
  }
  return names;
}

const MsgpackValue& Fields::at(std::string_view key) const {
  if (has(key)) return *member(*map_, key);
  constexpr std::size_t most_named = 8;
  std::vector<std::string> present;
  for (const std::string_view name : keys()) {
    if (present.size() < most_named) present.push_back(excerpt(name));
  }
  refuse(key, present.empty() ? "is missing" : "is missing; there are " + join(present));
}

Fields Fields::map(std::string_view key) const {
  Fields inner(at(key));
  if (at(key).as<Map>() == nullptr) refuse(key, "must be a map");
  inner.path_ = fmt::format("{}{}.", path_, key);
  return inner;
}

Array Fields::array(std::string_view key) const try {
  if (const std::optional<Packed> packed = find_packed(at(key))) return unpack(*packed);
  std::vector<double> values;
  bool are_integers = true;
  const Shape shape = collect(at(key), values, are_integers);
  const auto as_array = [&](DType dtype, const auto& elements) {
    Array array(dtype, shape);
    std::ranges::copy(as_bytes(std::span(elements)), array.bytes().begin());
    return array;
  };
  return are_integers
             ? as_array(DType::int64, std::vector<std::int64_t>(values.begin(), values.end()))
             : as_array(DType::float64, values);
} catch (const Malformed& cause) {
  refuse(key, cause.what());
}

Array Fields::pixels(std::string_view key) const {
  Array given = array(key);
  if (given.dtype() == DType::uint8) return given;
  const bool is_real = number_kind(given.dtype()) == NumberKind::floating;
  Array levels(DType::uint8, given.shape());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    double level = decode_element(given.dtype(), &given.bytes()[i * item_size(given.dtype())]);
    if (is_real) level *= 255;
    if (given.dtype() == DType::float32) level = static_cast<float>(level);  // as NumPy rounds it
    if (std::isnan(level) || level <= -1 || level >= 256)
      refuse(key, "must be integers from 0 to 255, or floats from 0 to 1");
    levels.bytes()[i] = static_cast<std::byte>(static_cast<int>(level));
  }
  return levels;
}

std::vector<double> Fields::numbers(std::string_view key, const Shape& shape) const {
  const Array found = array(key);
  const auto fits = [](std::size_t size, std::size_t wanted) {
    return wanted == 0 || size == wanted;
  };
  if (!std::ranges::equal(found.shape(), shape, fits)) {
    std::vector<std::string> sizes;
    for (const std::size_t size : shape) sizes.push_back(size == 0 ? "n" : std::to_string(size));
    refuse(key,
           fmt::format("has shape {}, but must be [{}]", format_shape(found.shape()), join(sizes)));
  }
  if (found.size() > max_message_values) refuse(key, "has too many values");
  std::vector<double> values = doubles_of(found);
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    refuse(key, "holds NaN or infinity");
  return values;
}

double Fields::number(std::string_view key) const {
  const Array found = array(key);
  if (found.size() != 1) refuse(key, "must be one number");
  return numbers(key, found.shape())[0];
}

std::size_t Fields::count(std::string_view key, std::size_t least, std::size_t most) const {
  const double value = number(key);
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    refuse(key, fmt::format("is {}, but must be a whole number from {} to {}", value, least, most));
  }
  return static_cast<std::size_t>(value);
}

std::string Fields::text(std::string_view key) const try {
  std::string found = text_of(at(key));
  if (found.size() > max_text_bytes) malformed("is longer than {} bytes", max_text_bytes);
  return found;
} catch (const Malformed& cause) {
  refuse(key, cause.what());
}

void Fields::refuse(std::string_view key, std::string_view problem) const {
  fail("'{}{}' {}", path_, excerpt(key), problem);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 64;
  return printable(text.substr(0, most)) + (text.size() > most ? "…" : "");
}

}  // namespace motoric::wire
