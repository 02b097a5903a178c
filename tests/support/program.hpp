#pragma once

#include "core/process.hpp"

namespace floret::test {

inline Outcome run_floret(std::vector<std::string> words, const std::function<bool()>& signal_when = {},
                          int signal = 0) {
  words.insert(words.begin(), FLORET_PROGRAM);
  return run_program(std::move(words), signal_when, signal);
}

}  // namespace floret::test
