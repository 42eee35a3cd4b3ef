#pragma once

#include "kernels/isa.h"
#include "kernels/team.h"

namespace motoric::kernels {

/// Row i of `from` becomes column i of `to`.
void transpose(const Isa& isa, ConstRows from, std::size_t rows, std::size_t columns, Rows to,
               Team& team) noexcept;

/// Copies what lies above a square matrix's diagonal to below it.
void mirror(const Isa& isa, Rows matrix, std::size_t size, Team& team) noexcept;

}  // namespace motoric::kernels
