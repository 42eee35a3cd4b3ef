#include "checkpoint/limits.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <vector>

#include "checkpoint/bytes/faults.h"
#include "core/text.h"

namespace motoric::limits {
namespace {

constexpr std::array all{leaves,           tree_depth,  metadata_bytes, index_bytes,
                         chunks_per_array, array_bytes, filled_bytes};
using Values = std::array<std::size_t, all.size()>;

constexpr std::string_view cure = "if the file is sound and trusted, raise it with";

/// `all.size()` for an unknown name.
std::size_t place_of(std::string_view name) {
  return std::ranges::find(all, name, &Limit::name) - all.begin();
}

std::size_t parse_value(const Limit& limit, std::string_view text) {
  constexpr std::array<std::string_view, 4> suffixes{"kib", "mib", "gib", "tib"};
  const bool is_size = limit.unit == Limit::Unit::bytes;
  std::string digits = lower_case(text);
  std::size_t shift = 0;
  for (std::size_t i = 0; is_size && shift == 0 && i < suffixes.size(); ++i) {
    if (!digits.ends_with(suffixes[i])) continue;
    digits.resize(digits.size() - suffixes[i].size());
    shift = 10 * (i + 1);
  }
  const std::optional<std::uint64_t> number = parse_digits(trim(digits));
  if (!number || *number == 0 || *number > limit.at_most >> shift) {
    fail("{}: {} is '{}', but must be a whole number from 1 to {}{}", variable, limit.name, text,
         limit.at_most, is_size ? ", in bytes or with KiB, MiB, GiB or TiB" : "");
  }
  return *number << shift;
}

Values parse(std::string_view changes) {
  Values values{};
  std::ranges::transform(all, values.begin(), &Limit::by_default);
  for (const std::string_view change : split(changes, ',')) {
    if (trim(change).empty()) continue;
    const std::size_t equals = change.find('=');
    if (equals == std::string_view::npos) {
      fail("{}: '{}' is not of the form NAME=VALUE; put commas between limits, and none in numbers",
           variable, change);
    }
    const std::string name = lower_case(trim(change.substr(0, equals)));
    const std::size_t place = place_of(name);
    if (place == all.size()) {
      std::vector<std::string> names(all.size());
      std::ranges::transform(all, names.begin(), &Limit::name);
      fail("{}: there is no limit '{}'; {}", variable, name, suggest(name, names));
    }
    values[place] = parse_value(all[place], trim(change.substr(equals + 1)));
  }
  return values;
}

Values& in_force() {
  static Values values = [] {
    const char* const changes = std::getenv(variable);
    return parse(changes != nullptr ? changes : "");
  }();
  return values;
}

}  // namespace

Limit::operator std::size_t() const { return in_force().at(place_of(name)); }

void Limit::refuse(std::string_view what) const {
  constexpr std::array nouns{"leaves", "levels", "chunks"};
  const std::string value =
      unit == Unit::bytes
          ? format_bytes(*this)
          : fmt::format("{} {}", format_count(*this), nouns.at(static_cast<std::size_t>(unit)));
  unsupported("{} passes the limit of {}; {} {}={}=N", what, value, cure, variable, name);
}

void configure(std::string_view changes) { in_force() = parse(changes); }

bool is_refusal(std::string_view cause) { return cause.find(cure) != std::string_view::npos; }

}  // namespace motoric::limits
