#pragma once

#include "models/entry.h"
#include "models/traced/item.h"

namespace motoric::models::traced {

/// An entry's `check_proof`, from JAX's outputs for some inputs. `weights` are all
/// that the file lists.
decltype(Entry::check_proof) read_proof(const Item& proof, const std::string& file,
                                        const Entry& entry, const graph::Values& weights);

}  // namespace motoric::models::traced
