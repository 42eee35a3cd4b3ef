#pragma once

#include <cstddef>

/// The most that a checkpoint may claim. Each is checked before the memory for it is taken.
namespace motoric::limits {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t gibibyte = std::size_t{1} << 30U;

constexpr std::size_t leaves = 2'000'000;
constexpr std::size_t tree_depth = 128;
/// A JSON file that describes the tree, a manifest, or one decoded b-tree node.
constexpr std::size_t metadata_bytes = 256 * mebibyte;
/// The memory taken by the index of one database or msgpack file.
constexpr std::size_t index_bytes = gibibyte;

/// The description of one array: zarr's JSON, or a .npy header.
constexpr std::size_t array_header_bytes = mebibyte;
constexpr std::size_t rank = 32;
constexpr std::size_t codecs = 16;
constexpr std::size_t chunks_per_array = std::size_t{1} << 20U;
/// One decoded array or chunk.
constexpr std::size_t array_bytes = 64 * gibibyte;
/// The part of one array that no stored byte stands for, and that takes the fill value.
constexpr std::size_t filled_bytes = 4 * gibibyte;

}  // namespace motoric::limits
