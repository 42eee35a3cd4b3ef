#pragma once

#include "models/family.h"

namespace motoric::models {

/// The rows and columns of the example's image input `name`, as the setting `image_size` has them,
/// if it has such an input with this many axes. Throws if its channels are not last, or not this
/// many.
std::optional<SavedValue> example_image_size(const Example& example, const std::string& name,
                                             std::size_t rank, std::size_t channels);

/// Null if there is no example, or it has no such input with this many axes.
const Array* find_example(const Example& example, const std::string& name, std::size_t rank);

}  // namespace motoric::models
