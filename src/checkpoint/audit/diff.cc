#include "checkpoint/audit/diff.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "checkpoint/audit/content_digest.h"
#include "checkpoint/audit/non_finite.h"
#include "core/progress.h"

namespace motoric {
namespace {

using Bytes = std::span<const std::byte>;
using enum Difference::Kind;

/// Wide enough for any 64-bit integer, and for the square of any double.
using Wide = long double;

struct Number {
  Wide real;
  Wide imaginary;

  bool operator==(const Number&) const = default;
  bool is_finite() const { return std::isfinite(real) && std::isfinite(imaginary); }
  bool is_nan() const { return std::isnan(real) || std::isnan(imaginary); }
  Wide square() const { return real * real + imaginary * imaginary; }
};

Number decode(DType dtype, const std::byte* bytes) {
  if (dtype != DType::int64 && dtype != DType::uint64) {
    return {decode_element(dtype, bytes), decode_imaginary(dtype, bytes)};
  }
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return {dtype == DType::int64 ? Wide(static_cast<std::int64_t>(word)) : Wide(word), 0};
}

class ChangeMeter {
 public:
  ChangeMeter(DType a, DType b) : a_(a), b_(b) {}

  void add(Bytes a, Bytes b) {
    const std::size_t a_size = item_size(a_);
    const std::size_t b_size = item_size(b_);
    for (std::size_t i = 0; i < a.size() / a_size; ++i, ++index_) {
      const Number x = decode(a_, &a[i * a_size]);
      const Number y = decode(b_, &b[i * b_size]);
      const bool same = a_ == b_ ? std::memcmp(&a[i * a_size], &b[i * b_size], a_size) == 0
                                 : x == y || (x.is_nan() && y.is_nan());
      const bool finite = x.is_finite() && y.is_finite();
      if (finite) base_ += x.square();
      if (same) continue;
      ++change_.count;
      if (finite) {
        add_step(Number{y.real - x.real, y.imaginary - x.imaginary}.square());
      } else {
        ++change_.non_finite;
      }
    }
  }

  Change finish() {
    change_.largest = static_cast<double>(std::sqrt(std::max<Wide>(largest_, 0)));
    change_.relative = sum_ > 0 ? static_cast<double>(std::sqrt(sum_ / base_)) : 0;
    return change_;
  }

 private:
  void add_step(Wide square) {
    sum_ += square;
    if (square <= largest_) return;
    largest_ = square;
    change_.largest_at = index_;
  }

  DType a_;
  DType b_;
  Change change_;
  std::size_t index_ = 0;
  // Of squares:
  Wide base_ = 0;
  Wide sum_ = 0;
  Wide largest_ = -1;
};

class Comparer {
 public:
  Comparer(const Checkpoint& a, const Checkpoint& b)
      : a_(a), b_(b), progress_("comparing", content_bytes(a)) {}

  std::optional<Difference> compare(const std::string& name, const Leaf& a, const Leaf& b) {
    // Nothing can be said of an unreadable leaf, and reading it throws the reason.
    if (a.kind == LeafKind::unreadable) a_.read(a);
    if (b.kind == LeafKind::unreadable) b_.read(b);
    if (a.is_array() != b.is_array()) return Difference{retyped, name, &a, &b};
    if (!a.is_array()) {
      return a.text == b.text ? std::nullopt : std::optional(Difference{changed, name, &a, &b});
    }
    if (a.shape != b.shape) return Difference{reshaped, name, &a, &b};
    if (a.dtype == b.dtype && have_equal_bytes(a, b)) {
      progress_.advance(a.byte_size());
      return std::nullopt;
    }
    return Difference{a.dtype == b.dtype ? changed : retyped, name, &a, &b, measure(a, b)};
  }

 private:
  /// Calls `visit` with the pieces of two arrays for as long as it gives true, and tells whether it
  /// always did.
  template <class Visit>
  bool walk(const Leaf& a, const Leaf& b, const Visit& visit) const {
    ArrayStream first = a_.stream(a);
    ArrayStream second = b_.stream(b);
    for (Bytes piece = first.next(); !piece.empty(); piece = first.next()) {
      if (!visit(piece, second.next())) return false;
    }
    return true;
  }

  bool have_equal_bytes(const Leaf& a, const Leaf& b) const {
    return walk(a, b,
                [](Bytes x, Bytes y) { return std::memcmp(x.data(), y.data(), x.size()) == 0; });
  }

  Change measure(const Leaf& a, const Leaf& b) {
    ChangeMeter meter(a.dtype, b.dtype);
    walk(a, b, [&](Bytes x, Bytes y) {
      meter.add(x, y);
      progress_.advance(x.size());
      return true;
    });
    return meter.finish();
  }

  const Checkpoint& a_;
  const Checkpoint& b_;
  ProgressBar progress_;
};

std::vector<std::string> empty_nodes(const Checkpoint& checkpoint) {
  std::vector<std::string> names;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (leaf.is_empty()) names.push_back(join_path(leaf.path));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Comparison compare(const Checkpoint& a, const Checkpoint& b) {
  const std::vector<NamedLeaf> first = content_of(a);
  const std::vector<NamedLeaf> second = content_of(b);
  Comparer comparer(a, b);
  Comparison result;
  for (auto x = first.begin(), y = second.begin(); x != first.end() || y != second.end();) {
    if (y == second.end() || (x != first.end() && x->name < y->name)) {
      result.differences.push_back({only_in_a, x->name, x->leaf});
      ++x;
    } else if (x == first.end() || y->name < x->name) {
      result.differences.push_back({only_in_b, y->name, nullptr, y->leaf});
      ++y;
    } else {
      std::optional<Difference> difference = comparer.compare(x->name, *x->leaf, *y->leaf);
      if (difference) result.differences.push_back(std::move(*difference));
      result.equal += difference ? 0 : 1;
      ++x;
      ++y;
    }
  }
  std::ranges::set_symmetric_difference(empty_nodes(a), empty_nodes(b),
                                        std::back_inserter(result.unmatched_empty_nodes));
  return result;
}

}  // namespace motoric
