#include "wire/message.h"

#define MSGPACK_NO_BOOST
#include <msgpack/pack.hpp>
#include <nlohmann/json.hpp>

namespace motoric::wire {
namespace {

/// Packs onto the end of a string.
class Packer {
 public:
  explicit Packer(std::string& out) : out_(out), packer_(*this) {}

  void write(const char* data, std::size_t size) { out_.append(data, size); }
  msgpack::packer<Packer>* operator->() { return &packer_; }

  void text(std::string_view value) {
    packer_.pack_str(static_cast<std::uint32_t>(value.size()));
    out_ += value;
  }
  void binary(std::string_view value) {
    packer_.pack_bin(static_cast<std::uint32_t>(value.size()));
    out_ += value;
  }

  /// The client knows an array by its keys' being binary.
  template <class Element>
  void array(const Shape& shape, std::span<const Element> values) {
    packer_.pack_map(4);
    binary("__ndarray__");
    packer_.pack_true();
    binary("data");
    binary({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    binary("dtype");
    text(sizeof(Element) == 1 ? "|u1" : sizeof(Element) == 4 ? "<f4" : "<f8");
    binary("shape");
    packer_.pack_array(static_cast<std::uint32_t>(shape.size()));
    for (const std::size_t size : shape) packer_.pack_uint64(size);
  }

 private:
  std::string& out_;
  msgpack::packer<Packer> packer_;
};

}  // namespace

std::string& Message::add(std::string_view key) {
  ++size_;
  Packer(entries_).text(key);
  return entries_;
}

Message& Message::flag(std::string_view key, bool value) {
  Packer out(add(key));
  value ? out->pack_true() : out->pack_false();
  return *this;
}

Message& Message::count(std::string_view key, std::uint64_t value) {
  Packer(add(key))->pack_uint64(value);
  return *this;
}

Message& Message::number(std::string_view key, double value) {
  Packer(add(key))->pack_double(value);
  return *this;
}

Message& Message::text(std::string_view key, std::string_view value) {
  Packer(add(key)).text(value);
  return *this;
}

Message& Message::array(std::string_view key, const Shape& shape, std::span<const float> values) {
  Packer(add(key)).array(shape, values);
  return *this;
}

Message& Message::array(std::string_view key, const Shape& shape, std::span<const double> values) {
  Packer(add(key)).array(shape, values);
  return *this;
}

Message& Message::array(std::string_view key, const Shape& shape,
                        std::span<const std::byte> uint8s) {
  Packer(add(key)).array(shape, uint8s);
  return *this;
}

Message& Message::map(std::string_view key, const Message& inner) {
  add(key) += inner.bytes();
  return *this;
}

Message& Message::json(std::string_view key, const Json& value) {
  Json::to_msgpack(value, add(key));
  return *this;
}

std::string Message::bytes() const {
  std::string all;
  Packer(all)->pack_map(size_);
  return all + entries_;
}

}  // namespace motoric::wire
