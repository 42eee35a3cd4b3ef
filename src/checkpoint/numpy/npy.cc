#include "checkpoint/numpy/npy.h"

#include <algorithm>
#include <optional>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/faults.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/limits.h"
#include "core/text.h"

namespace motoric::npy {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// Returns the length of the dict, which follows.
std::size_t read_preamble(ByteReader& reader) {
  if (reader.take(magic.size()) != magic) malformed("it does not start as a .npy file does");
  const unsigned major = reader.fixed<std::uint8_t>();
  const unsigned minor = reader.fixed<std::uint8_t>();
  if (major < 1 || major > 3) unsupported(".npy version {}.{} is not supported", major, minor);
  return major == 1 ? reader.fixed<std::uint16_t>() : reader.fixed<std::uint32_t>();
}

/// The few Python literals that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) malformed("its header lacks a '{}'", token);
  }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = take_until(rest_.find(quote));
    expect(quote);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      const auto size = parse_digits(take_until(rest_.find_first_not_of("0123456789")));
      if (!size) malformed("its shape is not a tuple of sizes");
      shape.push_back(*size);
      accept("L");  // Python 2's long integers
      accept(",");
    }
    return shape;
  }

 private:
  std::string_view take_until(std::size_t end) {
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string_view rest_;
};

StoredType read_type(Literals& literals) {
  if (literals.accept("[")) unsupported("it holds records, not numbers");
  const std::string_view code = literals.string();
  if (const auto type = parse_typestr(code)) return *type;
  if (code.ends_with('O')) unsupported("it holds pickled Python objects, which are never run");
  if (code.find('V') == 1) {
    unsupported("its type is '{}', raw bytes, which is how NumPy saves bfloat16 and float8", code);
  }
  unsupported("its type '{}' is not a number of a supported kind", printable(code.substr(0, 32)));
}

}  // namespace

std::size_t header_size(std::string_view preamble) {
  ByteReader reader(preamble);
  const std::size_t length = read_preamble(reader);
  const std::size_t size = preamble.size() - reader.rest().size() + length;
  if (size < preamble_bytes || size > limits::array_header_bytes) {
    malformed("its header claims {} bytes", size);
  }
  return size;
}

Header decode_header(std::string_view bytes, Elements elements) {
  ByteReader reader(bytes);
  const std::size_t length = read_preamble(reader);
  Literals literals(reader.take(length));
  std::optional<StoredType> type;
  std::optional<Shape> shape;
  std::optional<bool> fortran_order;
  std::optional<std::uint64_t> characters;
  literals.expect("{");
  while (!literals.accept("}")) {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (key == "descr" && elements == Elements::text) {
      const std::string_view code = literals.string();
      characters = code.find('U') == 1 ? parse_digits(code.substr(2)) : std::nullopt;
      if (!characters) unsupported("it holds no text");
      type = StoredType{DType::uint32, code[0] == '>'};
    } else if (key == "descr") {
      type = read_type(literals);
    } else if (key == "shape") {
      shape = literals.tuple();
    } else if (key == "fortran_order") {
      fortran_order = literals.boolean();
    } else {
      malformed("its header has the unknown key '{}'", printable(key.substr(0, 32)));
    }
    literals.accept(",");
  }
  if (!type || !shape || !fortran_order) malformed("its header lacks the type, shape or order");
  if (characters) shape->push_back(*characters);
  return {*type, std::move(*shape), *fortran_order && !characters};
}

std::string encode_header(DType dtype, const Shape& shape) {
  const std::optional<std::string> code = format_typestr(dtype);
  if (!code) unsupported("NumPy has no type {}", dtype_name(dtype));
  checked_byte_size(dtype, shape);  // so the dict fits version 1
  const std::string list = format_shape(shape);
  std::string dict =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", *code,
                  list.substr(1, list.size() - 2), shape.size() == 1 ? "," : "");
  // Spaces and a line feed bring the elements to a multiple of 64 bytes.
  constexpr std::size_t before_dict = 10;
  dict.append(63 - (before_dict + dict.size()) % 64, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(dict.size() % 256),
                                       static_cast<char>(dict.size() / 256)};
  return std::string(magic) + version_and_length + dict;
}

Array to_native(Array stored, const Header& header) {
  const DType dtype = header.type.dtype;
  if (header.type.big_endian) swap_byte_order(dtype, stored.bytes());
  if (!header.fortran_order) return stored;
  Strides strides = c_order_strides({header.shape.rbegin(), header.shape.rend()}, item_size(dtype));
  std::ranges::reverse(strides);
  Array result = allocate_array(dtype, header.shape);
  copy_box(header.shape, item_size(dtype), stored.bytes().data(), strides, result.bytes().data(),
           c_order_strides(header.shape, item_size(dtype)));
  return result;
}

}  // namespace motoric::npy
