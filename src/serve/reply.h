#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/array.h"
#include "core/json.h"

namespace motoric::serve {

/// A map that is packed as openpi's client unpacks it.
class Reply {
 public:
  Reply& flag(std::string_view key, bool value);
  Reply& count(std::string_view key, std::uint64_t value);
  Reply& number(std::string_view key, double value);
  Reply& text(std::string_view key, std::string_view value);
  Reply& array(std::string_view key, const Shape& shape, std::span<const float> values);
  Reply& array(std::string_view key, const Shape& shape, std::span<const double> values);
  Reply& map(std::string_view key, const Reply& inner);
  /// Lists, or anything else that JSON can hold.
  Reply& json(std::string_view key, const Json& value);

  std::string bytes() const;

 private:
  /// Adds a key, and gives the place for its value.
  std::string& add(std::string_view key);

  std::uint32_t size_ = 0;
  std::string entries_;
};

}  // namespace motoric::serve
