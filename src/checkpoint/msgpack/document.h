#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

namespace motoric {

/// One msgpack value. Strings and payloads are views of the parsed bytes, which are not copied.
struct MsgpackValue {
  struct Binary {
    std::string_view bytes;
  };
  struct Extension {
    int type;
    std::string_view payload;
  };
  struct List {
    std::vector<MsgpackValue> items;
  };
  struct Map {
    std::vector<MsgpackValue> keys_and_values;  ///< in turn
  };

  /// An integer is unsigned only where it is too large to be signed.
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string_view, Binary,
               Extension, List, Map>
      content;

  /// Null unless the value is a T.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&content);
  }
  /// Null unless the value is a map with this key.
  const MsgpackValue* find(std::string_view key) const;
};

/// Is told how many values have been read, and how deep the next lies. It throws to refuse them.
using MsgpackGuard = void (*)(std::size_t values, std::size_t depth);

/// `bytes` must be exactly one value. Throws Malformed, or what the guard does.
MsgpackValue parse_msgpack(std::string_view bytes, MsgpackGuard guard);
/// The same within a checkpoint's limits, past which it throws Unsupported.
MsgpackValue parse_msgpack(std::string_view bytes);

}  // namespace motoric
