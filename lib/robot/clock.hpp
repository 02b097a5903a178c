#pragma once

#include <chrono>

namespace floret::robot {

inline double unix_time_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace floret::robot
