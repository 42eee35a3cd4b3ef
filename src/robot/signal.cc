#include "robot/signal.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "core/text.h"
#include "robot/robot.h"

namespace motoric::robot {
namespace {

std::string read_name(const Field& term, const TermKind& kind) {
  const std::optional<Field> given = term.find("name");
  if (!given) return kind.name;
  Names parts;
  for (const Field& part : given->one_or_more()) parts.push_back(part.text());
  return join(parts);
}

std::vector<std::size_t> read_selection(const TermContext& context, std::size_t size) {
  if (const auto joints = context.term.find("joints")) {
    return joints->names(context.robot.joints.names, "listed joint");
  }
  std::vector<std::size_t> chosen;
  if (const auto select = context.term.find("select")) {
    for (const Field& index : select->one_or_more()) chosen.push_back(index.count(0, size - 1));
  } else {
    chosen.resize(size);
    std::iota(chosen.begin(), chosen.end(), 0);
  }
  return chosen;
}

}  // namespace

const TermKind& read_kind(const Field& term) {
  Names names(term_kinds().size());
  std::ranges::transform(term_kinds(), names.begin(), &TermKind::name);
  if (!term.is_map() || !term.find("term")) {
    term.refuse("this item has no key 'term'; write one such as {term: joint_velocity, scale: 2}");
  }
  return term_kinds()[term.at("term").word(names)];
}

Bounds read_bounds(const Field& section, std::string_view key, std::size_t size) {
  const std::optional<Field> field = section.find(key);
  if (!field || !field->is_list()) {
    const double most = field ? field->positive_number() : std::numeric_limits<double>::infinity();
    return {Values(size, -most), Values(size, most)};
  }
  const std::vector<Field> ends = field->items();
  if (ends.size() != 2) {
    field->refuse(
        fmt::format("the list has {} items; write [low, high], each a number or a list of {}",
                    ends.size(), size));
  }
  Bounds bounds{ends[0].numbers(size), ends[1].numbers(size)};
  for (std::size_t i = 0; i < size; ++i) {
    if (bounds.low[i] <= bounds.high[i]) continue;
    field->refuse(fmt::format("{} is above {}; write [low, high]", bounds.low[i], bounds.high[i]));
  }
  return bounds;
}

Bounds read_spread(const Field& section, std::string_view key, std::size_t size) {
  const std::optional<Field> field = section.find(key);
  if (field && (field->is_list() || field->number() != 0)) return read_bounds(section, key, size);
  return {Values(size), Values(size)};
}

Signal::Signal(const TermContext& context, Names other_keys) : kind_(&read_kind(context.term)) {
  const Field& term = context.term;
  const TermKind& kind = *kind_;
  Names keys = std::move(other_keys);
  keys.insert(keys.begin(), kind.keys.begin(), kind.keys.end());
  keys.insert(keys.begin(), {"term", "name", "offset", "apply", "scale", "clip"});
  term.allow_keys(keys);

  source_ = kind.make(context);
  name_ = read_name(term, kind);
  chosen_ = read_selection(context, source_.size);
  if (std::ranges::count(kind.keys, "joints") > 0) joints_ = context.robot.joints.names;
  raw_.resize(source_.size);
  values_.resize(chosen_.size());

  const Values zeros(chosen_.size());
  noise_ = term.numbers_or("noise", zeros.size(), zeros, &Field::non_negative_number);
  for (double& half_width : noise_) half_width *= context.robot.noise_level;
  offset_ = term.numbers_or("offset", zeros.size(), zeros);
  if (const auto apply = term.find("apply")) {
    function_ = static_cast<Function>(apply->word({"none", "sin", "cos", "any"}));
  }
  const std::size_t size = function_ == Function::any ? 1 : chosen_.size();
  scale_ = term.numbers_or("scale", size, Values(size, 1));
  clip_ = read_bounds(term, "clip", size);
}

ObservationPart Signal::part() const {
  if (source_.kind != ObservationPart::Kind::height_map) return {name_, source_.kind, {size()}};
  // A selection of points is no grid, but one line.
  const bool is_grid = size() == source_.size && std::ranges::is_sorted(chosen_);
  const std::size_t length = is_grid ? source_.row_length : size();
  return {name_, source_.kind, {length, size() / length}};
}

std::string Signal::element_name(std::size_t i) const {
  if (source_.size == 1 || function_ == Function::any) return name_;
  return joints_.empty() ? fmt::format("{}[{}]", name_, chosen_[i])
                         : fmt::format("{}[{}]", name_, joints_[chosen_[i]]);
}

std::span<const double> Signal::read(const Readings& readings, const Memory& memory,
                                     Random* noise) noexcept {
  source_.read(readings, memory, raw_);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    double x = raw_[chosen_[i]] - offset_[i];
    if (noise != nullptr && noise_[i] > 0) x += noise->uniform(-noise_[i], noise_[i]);
    if (function_ == Function::sin) x = std::sin(x);
    if (function_ == Function::cos) x = std::cos(x);
    values_[i] = x;
  }
  if (function_ == Function::any) {
    values_[0] = std::ranges::any_of(values_, [](double x) { return x > 0; }) ? 1 : 0;
  }
  for (std::size_t i = 0; i < size(); ++i) values_[i] = clip_.clamp(i, scale_[i] * values_[i]);
  return {values_.data(), size()};
}

}  // namespace motoric::robot
