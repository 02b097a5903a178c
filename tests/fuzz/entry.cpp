#include "fuzz/bytes.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    floret::fuzz::test_bytes({reinterpret_cast<const char*>(data), size});
  } catch (const floret::InputError&) {
    return 0;
  }
  return 0;
}
