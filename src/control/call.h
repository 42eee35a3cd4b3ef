#pragma once

#include <filesystem>
#include <functional>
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

/// Arrays by name, from a file or a caller. Only those that are asked for need be read.
struct GivenInputs {
  std::string source;  ///< for messages
  std::vector<std::string> names;
  std::function<Array*(const std::string& name)> find;  ///< null for one that is not there
  bool is_file = false;
};

/// Those of an .npz file.
GivenInputs open_inputs(const std::filesystem::path& file);

/// Takes the entry's own. Throws if one is missing, misshapen or not finite, or belongs to no entry
/// of the family.
Arguments take_arguments(const Policy& policy, const GivenInputs& given);

/// Opens a policy for the inputs in an .npz file.
PreparedCall prepare_call(const std::filesystem::path& checkpoint, const PolicyOptions& options,
                          const std::filesystem::path& inputs);

/// The same with random inputs, in which each named axis has size 1.
PreparedCall prepare_random_call(const std::filesystem::path& checkpoint,
                                 const PolicyOptions& options);

/// A runner that is sized for the arguments, and holds them.
Runner make_runner(const Policy& policy, const Arguments& arguments, std::size_t threads);

void give_arguments(Runner& runner, const Arguments& arguments);
/// Copies of the last step's outputs.
Arrays copy_outputs(const Runner& runner, const Policy& policy, const Arguments& arguments);

/// Throws unless a step on these arguments went well.
void check_step(Status status, const Policy& policy, const Arguments& arguments);

/// One call of the entry, as a pure function.
Arrays call(const Policy& policy, const Arguments& arguments, std::size_t threads);

}  // namespace motoric
