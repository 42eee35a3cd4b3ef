#include "robot/camera_term.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::robot {
namespace {

constexpr std::size_t max_image_side = 2048;

}  // namespace

std::array<std::size_t, 2> read_image_size(const Field& field) {
  std::vector<std::size_t> sides;
  for (const Field& item : field.one_or_more()) {
    const std::string text = lower_case(item.text());
    for (const std::string_view side : split(text, 'x'))
      sides.push_back(parse_digits(trim(side)).value_or(0));
  }
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) == 0 ||
      std::ranges::max(sides) > max_image_side) {
    field.refuse(
        fmt::format("write [rows, columns], each a whole number from 1 to {}", max_image_side));
  }
  return {sides.front(), sides.back()};
}

}  // namespace motoric::robot
