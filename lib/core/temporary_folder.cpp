#include "core/temporary_folder.hpp"

#include <cstdlib>

namespace floret::inline core {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = (fs::temp_directory_path() / "floret-XXXXXX").string();
  if (!mkdtemp(pattern.data())) throw std::system_error(errno, std::generic_category(), "cannot create " + pattern);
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

}  // namespace floret::inline core
