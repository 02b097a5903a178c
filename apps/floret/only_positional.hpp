#pragma once

#include "apps/floret/command.hpp"
#include "core/error.hpp"

namespace floret::cli {

/// The path that a command takes as its one argument; `what` describes it.
inline fs::path only_positional(const Arguments& arguments, std::string_view what) {
  if (arguments.positional.size() != 1) reject("give one path, {}; got {}", what, arguments.positional.size());
  return arguments.positional[0];
}

}  // namespace floret::cli
