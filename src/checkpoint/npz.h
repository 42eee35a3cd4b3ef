#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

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

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Writes what `numpy.savez` would, and commits the file.
void write_npz(OutputFile& file, const std::map<std::string, Array>& arrays);

}  // namespace motoric
