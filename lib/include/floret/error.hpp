#pragma once

#include <stdexcept>

namespace floret {

/// A fault in what the user supplied (a file, an option, an image). The message names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace floret
