#pragma once

#include <filesystem>
#include <map>

#include "core/array.h"
#include "motoric/runner.h"

namespace motoric {

using Arrays = std::map<std::string, Array>;

/// Inputs that fit a policy's entry, of the types that it takes, and the sizes that they give its
/// named axes.
struct Arguments {
  std::string source;  ///< for messages
  Arrays arrays;
  std::map<std::string, std::size_t> sizes;
};

struct PreparedCall {
  Policy policy;
  Arguments arguments;
};

/// Opens a policy for the inputs in an .npz file. Throws if one is missing, misshapen or not
/// finite, or belongs to no entry of the family; those of other entries are not read.
PreparedCall prepare_call(const std::filesystem::path& checkpoint, const PolicyOptions& options,
                          const std::filesystem::path& inputs);

/// The same with random inputs, in which each named axis has size 1.
PreparedCall prepare_random_call(const std::filesystem::path& checkpoint,
                                 const PolicyOptions& options);

/// A runner that is sized for the arguments, and holds them.
Runner make_runner(const Policy& policy, const Arguments& arguments, std::size_t threads);

/// Throws unless a step on these arguments went well.
void check_step(Status status, const Policy& policy, const Arguments& arguments);

/// One call of the entry, as a pure function.
Arrays call(const Policy& policy, const Arguments& arguments, std::size_t threads);

}  // namespace motoric
