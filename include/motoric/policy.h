#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "motoric/error.h"

namespace motoric {

/// One axis of an input or output: of a size that the weights fix, or named and sized by a runner.
struct Axis {
  std::size_t size = 0;  ///< 0 if the axis is named
  std::string name;      ///< such as "batch" or "time"; empty if the size is fixed
};

/// An input or output of a policy: an array in row-major order.
struct Port {
  enum class Role {
    data,      ///< an input that the caller must give, or an ordinary output
    optional,  ///< an input that holds `default_value` unless the caller gives it
    noise,     ///< standard normal draws; zero unless given, or drawn by a runner that samples
    random,    ///< standard normal draws that a runner always makes, unless they are given
    state,     ///< an input X, or the output next_X that a runner feeds back to it
  };

  enum class Type { float32, uint8 };

  std::string name;
  std::vector<Axis> shape;
  Role role = Role::data;
  Type type = Type::float32;
  float default_value = 0;
};

struct PolicyOptions {
  /// The function to load, such as "value". If empty, the one that acts.
  std::string entry;
  /// What the weights do not record, as `--set` takes it. These win over the saved configuration.
  std::map<std::string, std::string> settings;
  /// Hears of each choice that could be wrong, such as an assumed activation. If empty, such notes
  /// go to standard error.
  std::function<void(std::string_view)> on_note;
  /// If not empty, the digest that `motoric verify` printed. Opening then reads the whole tree, and
  /// throws if its content is any other.
  std::string expect;
};

struct CompiledPolicy;

/// One entry of a checkpoint, compiled. It never changes, so threads may share it, and a copy costs
/// one pointer. It needs the checkpoint's files only while it opens.
class MOTORIC_API Policy {
 public:
  /// Opens a run, step or item folder, and reads the weights that the entry needs. Throws Error.
  static Policy open(const std::filesystem::path& path, const PolicyOptions& options = {});

  const std::string& family() const noexcept;
  const std::string& entry() const noexcept;
  /// The observation comes first among the inputs, and the action among the outputs.
  const std::vector<Port>& inputs() const noexcept;
  const std::vector<Port>& outputs() const noexcept;

  /// Elements of the first input, and of the first output, when every named axis has size 1.
  std::size_t observation_size() const noexcept;
  std::size_t action_size() const noexcept;

 private:
  friend struct CompiledPolicy;
  explicit Policy(std::shared_ptr<const CompiledPolicy> compiled);
  std::shared_ptr<const CompiledPolicy> compiled_;
};

}  // namespace motoric
