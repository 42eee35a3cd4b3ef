#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// The most that a checkpoint may claim. Each is checked before the memory for it is taken.
namespace motoric::limits {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t gibibyte = std::size_t{1} << 30U;

/// Holds changes to the defaults, such as "leaves=5000000,array_bytes=128GiB". It is read once,
/// when a limit is first needed.
constexpr const char* variable = "MOTORIC_LIMITS";

/// A limit that users can change. It stands for the value in force.
struct Limit {
  enum class Unit { leaves, levels, chunks, bytes };

  std::string_view name;
  Unit unit;
  std::size_t by_default;
  /// Small enough that no sum of sizes overflows.
  std::size_t at_most = std::size_t{1} << 56U;

  operator std::size_t() const;
  /// Throws Unsupported: "<what> passes the limit of 128 levels; <how to raise it>".
  [[noreturn]] void refuse(std::string_view what) const;
  /// Refuses an amount above the limit.
  void check(std::size_t amount, std::string_view what) const {
    if (amount > *this) refuse(what);
  }
};

constexpr Limit leaves{"leaves", Limit::Unit::leaves, 2'000'000};
/// Trees are walked by recursion, so the stack bounds this one.
constexpr Limit tree_depth{"tree_depth", Limit::Unit::levels, 128, 1024};
/// A JSON file that describes the tree, a manifest, or one decoded b-tree node.
constexpr Limit metadata_bytes{"metadata_bytes", Limit::Unit::bytes, 256 * mebibyte};
/// The memory taken by the index of one database or msgpack file.
constexpr Limit index_bytes{"index_bytes", Limit::Unit::bytes, gibibyte};
constexpr Limit chunks_per_array{"chunks_per_array", Limit::Unit::chunks, std::size_t{1} << 20U};
/// One decoded array or chunk.
constexpr Limit array_bytes{"array_bytes", Limit::Unit::bytes, 64 * gibibyte};
/// The part of one array that no stored byte stands for, and that takes the fill value.
constexpr Limit filled_bytes{"filled_bytes", Limit::Unit::bytes, 4 * gibibyte};

/// The description of one array: zarr's JSON, or a .npy header.
constexpr std::size_t array_header_bytes = mebibyte;
constexpr std::size_t rank = 32;
constexpr std::size_t codecs = 16;

/// Takes `changes` in place of the variable's. No checkpoint may be in use meanwhile.
void configure(std::string_view changes);

/// Whether a cause is one that `Limit::refuse` gave, and so has its cure already.
bool is_refusal(std::string_view cause);

}  // namespace motoric::limits
