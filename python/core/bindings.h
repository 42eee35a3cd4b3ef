#pragma once

// The private module under the Python package. It knows NumPy's arrays only as blocks of memory.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <vector>

#include "core/array.h"
#include "core/error.h"

namespace motoric::python {

namespace nb = nanobind;

using Block = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// A NumPy array that owns `array`: as its floats, or as a list of its bytes.
nb::object to_numpy(Array array, bool as_floats);

/// Text that may hold any bytes, such as a path's.
nb::str to_text(std::string_view text);

void log_notes(const std::vector<std::string>& notes);

/// Calls `work(notes)` without the interpreter's lock, and then logs what it noted.
template <class Work>
auto unlocked(const Work& work) {
  std::vector<std::string> heard;
  const Notes notes = [&](std::string_view note) { heard.emplace_back(note); };
  try {
    auto result = [&] {
      const nb::gil_scoped_release release;
      return work(notes);
    }();
    log_notes(std::exchange(heard, {}));
    return result;
  } catch (const Error&) {
    log_notes(heard);
    throw;
  }
}

void bind_policies(nb::module_& module);
void bind_trees(nb::module_& module);

}  // namespace motoric::python
