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

TemporaryFolder::TemporaryFolder() {
  std::string pattern = (fs::temp_directory_path() / "floret-test-XXXXXX").string();
  if (!mkdtemp(pattern.data())) FAIL("cannot create " << pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, std::string_view bytes) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  write_file(file, bytes);
  return file;
}

}  // namespace floret::test
