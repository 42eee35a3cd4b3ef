#pragma once

// Each pass returns a function with the same parameters and, within rounding, the same results.
// Constant nodes are left alone: they are folded when the weights load.

#include "graph/graph.h"
#include "graph/precision.h"

namespace motoric::graph {

/// Where one scan repeats another to keep more of its values, as a gradient's does, runs it alone.
Function merge_scans(const Function& function);

/// Where only a slice of a value is used, such as one token's row, computes only that slice, as far
/// back as the operations treat the rows alike.
Function drop_unused_rows(const Function& function);

/// Where a few queries attend to many keys and values that are projections, takes the queries back
/// through the keys' matrix and projects only what they have mixed.
Function attend_before_projecting(const Function& function);

/// Moves the bias, residual and activation that follow a product, and the activation that follows a
/// norm, into that node, which then applies them while its results are in registers or in L1.
/// Constant scales and shifts, such as a batch norm's, go into the product's weights and bias,
/// and a constant scale into the norm's.
Function fuse_epilogues(const Function& function);

/// Where a product with a constant matrix takes another's result, or that plus a constant, folds
/// the two matrices into one if that saves arithmetic, as after an embedding of a few numbers.
Function compose_products(const Function& function);

/// Joins all other elementwise operations into formulas, computing nothing twice.
Function fuse_elementwise(const Function& function);

/// Lets products with constant matrices, in loops too, take a narrow precision. Small ones do not,
/// nor those that no other product follows, whose errors would go straight to a result.
Function narrow_products(const Function& function, Precision precision);

/// The passes that must come before a gradient is taken, since it would read what they spare.
Function prepare_for_gradient(const Function& function);

/// The passes that every compiled function gets, in order, in the bodies of loops too.
Function optimise(const Function& function);

}  // namespace motoric::graph
