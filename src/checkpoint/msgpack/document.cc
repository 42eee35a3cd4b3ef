#include "checkpoint/msgpack/document.h"

#define MSGPACK_NO_BOOST
#include <msgpack/null_visitor.hpp>
#include <msgpack/object.hpp>
#include <msgpack/unpack.hpp>

#include <utility>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"

namespace motoric {
namespace {

/// Builds values as their bytes arrive. The library's own builder reserves whatever number of items
/// a container claims.
class Builder : public msgpack::null_visitor {
 public:
  explicit Builder(MsgpackGuard guard) : guard_(guard) {}

  MsgpackValue result() && { return std::move(levels_.front().front()); }

  bool visit_nil() { return add({}); }
  bool visit_boolean(bool value) { return add({value}); }
  bool visit_negative_integer(std::int64_t value) { return add({value}); }
  bool visit_positive_integer(std::uint64_t value) {
    return std::in_range<std::int64_t>(value) ? add({static_cast<std::int64_t>(value)})
                                              : add({value});
  }
  bool visit_float32(float value) { return add({double{value}}); }
  bool visit_float64(double value) { return add({value}); }
  bool visit_str(const char* data, std::uint32_t size) {
    return add({std::string_view(data, size)});
  }
  bool visit_bin(const char* data, std::uint32_t size) {
    return add({MsgpackValue::Binary{{data, size}}});
  }
  /// The first byte is the type.
  bool visit_ext(const char* data, std::uint32_t size) {
    if (size == 0) malformed("a msgpack extension has an impossible size");
    return add({MsgpackValue::Extension{static_cast<std::int8_t>(data[0]), {data + 1, size - 1}}});
  }
  bool start_array(std::uint32_t /*size*/) { return enter(); }
  bool start_map(std::uint32_t /*size*/) { return enter(); }
  bool end_array() { return add({MsgpackValue::List{leave()}}); }
  bool end_map() { return add({MsgpackValue::Map{leave()}}); }
  static void parse_error(std::size_t /*parsed*/, std::size_t offset) {
    malformed("byte {} is not valid msgpack", offset);
  }

 private:
  bool add(MsgpackValue value) {
    guard_(++count_, 0);
    levels_.back().push_back(std::move(value));
    return true;
  }
  bool enter() {
    guard_(count_, levels_.size());
    levels_.emplace_back();
    return true;
  }
  std::vector<MsgpackValue> leave() {
    std::vector<MsgpackValue> members = std::move(levels_.back());
    levels_.pop_back();
    return members;
  }

  MsgpackGuard guard_;
  /// The members so far of each open container, under a list that receives the result.
  std::vector<std::vector<MsgpackValue>> levels_{1};
  std::size_t count_ = 0;
};

}  // namespace

const MsgpackValue* MsgpackValue::find(std::string_view key) const {
  const Map* const map = as<Map>();
  for (std::size_t i = 0; map != nullptr && i < map->keys_and_values.size(); i += 2) {
    const auto* const name = map->keys_and_values[i].as<std::string_view>();
    if (name != nullptr && *name == key) return &map->keys_and_values[i + 1];
  }
  return nullptr;
}

MsgpackValue parse_msgpack(std::string_view bytes) {
  return parse_msgpack(bytes, [](std::size_t values, std::size_t depth) {
    // A leaf has a key, and containers above it.
    if (values > 4 * limits::leaves + 2 * limits::tree_depth) limits::leaves.refuse("its tree");
    limits::tree_depth.check(depth, "its tree");
  });
}

MsgpackValue parse_msgpack(std::string_view bytes, MsgpackGuard guard) {
  Builder builder(guard);
  std::size_t end = 0;
  if (!msgpack::parse(bytes.data(), bytes.size(), end, builder)) {
    malformed("it is cut short: its msgpack value goes on past {} bytes", bytes.size());
  }
  if (end != bytes.size()) malformed("{} bytes follow its msgpack value", bytes.size() - end);
  return std::move(builder).result();
}

}  // namespace motoric
