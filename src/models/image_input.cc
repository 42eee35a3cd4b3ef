#include "models/image_input.h"

namespace motoric::models {

const Array* find_example(const Example& example, const std::string& name, std::size_t rank) {
  const Array* const array = example.find ? example.find(name) : nullptr;
  return array != nullptr && array->shape().size() == rank && array->size() > 0 ? array : nullptr;
}

std::optional<SavedValue> example_image_size(const Example& example, const std::string& name,
                                             std::size_t rank, std::size_t channels) {
  const Array* const image = find_example(example, name, rank);
  if (image == nullptr) return std::nullopt;
  const Shape& shape = image->shape();
  if (shape.back() != channels) {
    fail("{}: the image '{}' has shape {}, but must end in [rows, columns, {}]; {}", example.source,
         name, format_shape(shape), channels,
         shape[rank - 3] == channels ? "its axis order has the channels first, so move them last, "
                                       "as numpy.moveaxis(image, -3, -1) does"
                                     : "give it as many channels as training did");
  }
  return SavedValue{fmt::format("{}x{}", shape[rank - 3], shape[rank - 2]),
                    fmt::format("'{}' in {}", name, example.source)};
}

}  // namespace motoric::models
