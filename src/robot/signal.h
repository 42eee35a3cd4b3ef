#pragma once

#include <algorithm>

#include "core/random.h"
#include "robot/terms.h"

namespace motoric::robot {

/// A lower and an upper bound for each element.
struct Bounds {
  Values low;
  Values high;

  double clamp(std::size_t i, double value) const { return std::clamp(value, low[i], high[i]); }
  double draw(std::size_t i, Random& random) const { return random.uniform(low[i], high[i]); }
};

/// The row of the table of terms that an item of a list names.
const TermKind& read_kind(const Field& term);

/// Reads a key that holds `c` for ±c, or `[low, high]`, each a number or a list. If the key is
/// absent, the bounds are infinite.
Bounds read_bounds(const Field& section, std::string_view key, std::size_t size);
/// The same for a range to draw from, where `c` may be zero, as it is if the key is absent.
Bounds read_spread(const Field& section, std::string_view key, std::size_t size);

/// One term of the file: clip(scale · apply(x + noise − offset)), for the chosen elements x of its
/// source. It holds scratch memory, so each thread needs its own copy.
class Signal {
 public:
  /// `other_keys` are those that the caller reads from the same term. Noise is added only if they
  /// include "noise".
  Signal(const TermContext& context, Names other_keys);

  const std::string& name() const { return name_; }
  const std::string& kind() const { return kind_->name; }
  std::size_t size() const { return scale_.size(); }
  ObservationPart part() const;
  /// "joint_velocity[knee]", "gyro[2]"
  std::string element_name(std::size_t i) const;
  const std::vector<Reading>& reads() const { return kind_->reads; }
  const std::vector<std::size_t>& sensors() const { return source_.sensors; }

  /// The result is valid until the next call. With no `noise` source, none is added.
  std::span<const double> read(const Readings& readings, const Memory& memory,
                               Random* noise = nullptr) noexcept;

 private:
  enum class Function { none, sin, cos, any };

  const TermKind* kind_;
  std::string name_;
  Names joints_;  ///< for each element of the source, if those are joints
  Source source_;
  std::vector<std::size_t> chosen_;
  Values noise_;  ///< half-widths of uniform draws
  Values offset_;
  Function function_ = Function::none;
  Values scale_;
  Bounds clip_;
  Values raw_;
  Values values_;
};

}  // namespace motoric::robot
