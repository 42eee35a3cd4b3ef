#pragma once

#include <stdexcept>

#define MOTORIC_API __attribute__((visibility("default")))

namespace motoric {

/// What loading throws. The message says where, what was found, what was expected and what to do.
class MOTORIC_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace motoric
