#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/array_stream.h"
#include "core/array.h"
#include "core/file.h"

namespace motoric {

/// NumPy's .npz: stored or compressed, in C or Fortran order, of either byte order.
class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path);
  NpzReader(NpzReader&&) noexcept;
  ~NpzReader();

  /// The arrays' names, without ".npy".
  const std::vector<std::string>& names() const;
  /// Pickled members are refused, never run.
  Array read(const std::string& name) const;
  /// The same in bounded memory, unless the array is in Fortran order.
  ByteStream stream(const std::string& name) const;
  /// From the array's header alone. The name is the leaf's only key.
  Leaf describe(const std::string& name) const;
  /// A list of strings, with '?' for each character beyond ASCII. Nothing if the array is anything
  /// else, such as a pickle.
  std::optional<std::vector<std::string>> read_names(const std::string& name) const;
  /// The zip comments of the arrays and then of the archive, joined.
  std::string comments() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Writes what `numpy.savez` would, and commits the file.
void write_npz(OutputFile& file, const std::map<std::string, Array>& arrays);

}  // namespace motoric
