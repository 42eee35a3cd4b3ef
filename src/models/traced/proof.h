#pragma once

#include "models/entry.h"
#include "models/traced/item.h"

namespace motoric::models::traced {

/// An entry's `check_proof`, from JAX's outputs for some inputs. `weights` are those that its
/// digest is of.
decltype(Entry::check_proof) read_proof(const Item& proof, const std::string& file,
                                        const Entry& entry, graph::Values weights);

}  // namespace motoric::models::traced
