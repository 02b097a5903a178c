#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>

namespace floret::test {

fs::path source_file(const std::string& name) { return fs::path(FLORET_SOURCE_DIR) / name; }

fs::path shared_file(const std::string& name) {
  const char* folder = std::getenv("FLORET_SHARED");
  fs::path file = source_file(folder ? folder : "../shared") / name;
  if (!fs::exists(file)) SKIP(file << " is absent; FLORET_SHARED names the reference folder");
  return file;
}

}  // namespace floret::test
