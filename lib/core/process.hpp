#pragma once

#include <functional>
#include <vector>

#include "core/json.hpp"

namespace floret::inline core {

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that ended it
  std::string out, err;
  double peak_mb = 0;  ///< Of resident memory

  Json json() const { return parse_json(out, "stdout"); }
};

/// Runs a program, without a shell. If `signal_when` is given, it is polled, and `signal` is sent once it holds.
Outcome run_program(std::vector<std::string> words, const std::function<bool()>& signal_when = {}, int signal = 0);

}  // namespace floret::inline core
