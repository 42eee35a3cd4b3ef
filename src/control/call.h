#pragma once

#include <filesystem>
#include <map>

#include "core/array.h"
#include "motoric/runner.h"

namespace motoric {

using Arrays = std::map<std::string, Array>;

/// Inputs that fit a policy's entry, as float32, and the sizes that they give its named axes.
struct Arguments {
  std::string source;  ///< for messages
  Arrays arrays;
  std::map<std::string, std::size_t> sizes;
};

/// Reads an .npz file. Throws if an input is missing, misshapen or not finite, or belongs to no
/// entry of the family. Those of other entries are not read.
Arguments read_arguments(const Policy& policy, const std::filesystem::path& file);

/// Standard normal values for the inputs that the entry needs, with each named axis of size 1.
Arguments random_arguments(const Policy& policy);

/// A runner that is sized for the arguments, and holds them.
Runner make_runner(const Policy& policy, const Arguments& arguments, std::size_t threads);

/// Throws unless a step on these arguments went well.
void check_step(Status status, const Arguments& arguments);

/// One call of the entry, as a pure function.
Arrays call(const Policy& policy, const Arguments& arguments, std::size_t threads);

}  // namespace motoric
