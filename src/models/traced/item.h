#pragma once

#include <string>
#include <vector>

#include "core/array.h"
#include "core/json.h"

namespace motoric::models::traced {

/// A value in a graph file, of which nothing is trusted. Errors say where it is.
class Item {
 public:
  Item(const Json& json, std::string place) : json_(&json), place_(std::move(place)) {}

  bool has(const char* key) const;
  Item operator[](const char* key) const;
  /// Of a list that may have this many.
  std::vector<Item> items(std::size_t most) const;

  bool is_text() const;
  const std::string& text() const;
  /// The place of the text among `words`.
  std::size_t word(const std::vector<std::string>& words) const;
  bool flag() const;
  double number(double least, double most) const;
  std::size_t count(std::size_t least, std::size_t most) const;
  /// An index into so many things.
  std::size_t index(std::size_t size) const;
  Shape shape() const;
  /// From its "shape" and its "values".
  Array array() const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  const Json* json_;
  std::string place_;
};

constexpr std::size_t max_axes = 16;
constexpr std::size_t max_elements = std::size_t{1} << 30;

}  // namespace motoric::models::traced
