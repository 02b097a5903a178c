#pragma once

#include <floret/error.hpp>

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace floret::fuzz {

/// Each target defines this. Refusing the bytes with an InputError is a pass; any other exception is a finding.
void test_bytes(std::string_view bytes);

inline void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace floret::fuzz
