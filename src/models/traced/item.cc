#include "models/traced/item.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "core/text.h"

namespace motoric::models::traced {

bool Item::has(const char* key) const { return json_->is_object() && json_->contains(key); }

Item Item::operator[](const char* key) const {
  if (!has(key)) refuse(fmt::format("has no '{}'", key));
  return {json_->at(key), fmt::format("{}{}{}", place_, place_.ends_with(':') ? ' ' : '.', key)};
}

std::vector<Item> Item::items(std::size_t most) const {
  if (!json_->is_array()) refuse("is not a list");
  if (json_->size() > most) refuse(fmt::format("has more than {} items", format_count(most)));
  std::vector<Item> all;
  for (const Json& item : *json_) all.emplace_back(item, fmt::format("{}[{}]", place_, all.size()));
  return all;
}

bool Item::is_text() const { return json_->is_string(); }

const std::string& Item::text() const {
  constexpr std::size_t longest = 1024;
  if (!is_text()) refuse("is not text");
  const auto& found = json_->get_ref<const std::string&>();
  if (found.size() > longest || printable(found) != found)
    refuse(fmt::format("has control codes, or more than {} bytes", longest));
  return found;
}

std::size_t Item::word(const std::vector<std::string>& words) const {
  const auto found = std::ranges::find(words, text());
  if (found == words.end()) refuse(fmt::format("is '{}', and not one of {}", text(), join(words)));
  return static_cast<std::size_t>(found - words.begin());
}

bool Item::flag() const {
  if (!json_->is_boolean()) refuse("is neither true nor false");
  return json_->get<bool>();
}

double Item::number(double least, double most) const {
  if (!json_->is_number() || json_->get<double>() < least || json_->get<double>() > most)
    refuse(fmt::format("is not a number from {} to {}", least, most));
  return json_->get<double>();
}

std::size_t Item::count(std::size_t least, std::size_t most) const {
  if (!json_->is_number_unsigned() || json_->get<std::size_t>() < least ||
      json_->get<std::size_t>() > most) {
    refuse(fmt::format("is not a whole number from {} to {}", least, most));
  }
  return json_->get<std::size_t>();
}

std::size_t Item::index(std::size_t size) const {
  if (size == 0) refuse("is an index, but there is nothing to pick from");
  return count(0, size - 1);
}

Shape Item::shape() const {
  Shape sizes;
  std::size_t elements = 1;
  for (const Item& size : items(max_axes)) {
    sizes.push_back(size.count(0, max_elements));
    elements *= std::max<std::size_t>(sizes.back(), 1);
    if (elements > max_elements) refuse("has more than 2³⁰ elements");
  }
  return sizes;
}

Array Item::array() const {
  using Limits = std::numeric_limits<float>;
  const Shape sizes = (*this)["shape"].shape();
  const Item values = (*this)["values"];
  if (!values.json_->is_array() || values.json_->size() != element_count(sizes))
    values.refuse(fmt::format("is not a list of {} numbers", element_count(sizes)));
  Array result(DType::float32, sizes);
  std::ranges::transform(*values.json_, result.floats().begin(), [&](const Json& value) {
    if (value.is_number()) return static_cast<float>(value.get<double>());
    constexpr std::array special{Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()};
    return special.at(Item(value, values.place_).word({"NaN", "Infinity", "-Infinity"}));
  });
  return result;
}

void Item::refuse(std::string_view problem) const {
  fail("{} {}; the file is damaged or was edited, so copy it or trace the function again", place_,
       problem);
}

}  // namespace motoric::models::traced
