#include "kernels/memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "core/error.h"
#include "core/machine.h"
#include "core/text.h"
#include "kernels/split.h"

namespace motoric::kernels {

Memory::Memory(std::size_t floats) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t installed = installed_memory();
  if (floats <= installed / sizeof(float)) {
    const std::size_t bytes = std::max<std::size_t>(floats, 1) * sizeof(float);
    const std::size_t alignment = bytes >= huge_page / 8 ? huge_page : cache_line_bytes;
    data_.reset(static_cast<float*>(std::aligned_alloc(alignment, round_up(bytes, alignment))));
    if (data_ && alignment == huge_page) madvise(data(), round_up(bytes, alignment), MADV_HUGEPAGE);
  }
  if (!data_) {
    fail(
        "{} of memory is needed, and this machine, with {}, cannot give it; lower the batch, or "
        "the settings that size the inputs, such as a planner's samples",
        format_bytes(floats * sizeof(float)), format_bytes(installed));
  }
}

}  // namespace motoric::kernels
