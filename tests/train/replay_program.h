#pragma once

// What the programs that replay training steps have in common.

#include <cstdio>

#include "checkpoint/npz.h"
#include "optim/variables.h"

namespace motoric::train {

using Arrays = std::map<std::string, Array>;

inline void keep(Arrays& results, const std::string& prefix, const optim::Variables& variables) {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Leaf& leaf = variables.leaves()[i];
    results[prefix + join_path(leaf.path)] = Array::from_floats(leaf.shape, variables[i]);
  }
}

inline Arrays read_floats(const std::filesystem::path& path) {
  const NpzReader file(path);
  Arrays arrays;
  for (const std::string& name : file.names()) arrays[name] = to_float32(file.read(name));
  return arrays;
}

/// Gives the exit status.
inline int run_program(const char* name, void (*replay)(std::span<char*>), int count,
                       char** words) try {
  replay({words + 1, words + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", name, error.what());
  return 1;
}

}  // namespace motoric::train
