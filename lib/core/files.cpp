#include "core/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace floret::inline core {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

std::string last_error() { return std::generic_category().message(errno); }

std::string from_utf16(const std::string& bytes, const fs::path& file) {
  const std::size_t high = bytes[0] == '\xFE' ? 0 : 1;
  std::u16string units;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2)
    units += static_cast<char16_t>(std::uint8_t(bytes[i + high]) << 8U | std::uint8_t(bytes[i + 1 - high]));
  if (bytes.size() % 2 != 0) reject("{}: broken UTF-16", file.string());
  try {
    return fs::path(units).string();  // the standard library's one undeprecated conversion
  } catch (const fs::filesystem_error&) {
    reject("{}: broken UTF-16", file.string());
  }
}

OpenFile open_to_read(const fs::path& file) {
  OpenFile stream{std::fopen(file.c_str(), "rb")};
  if (!stream) reject("cannot read {}: {}", file.string(), last_error());
  return stream;
}

/// The name is random, since process ids repeat among hosts and containers that share a folder.
fs::path partial_file_beside(const fs::path& file) {
  std::random_device source;
  return file.parent_path() / fmt::format(".{:08x}{:08x}.partial", source(), source());
}

}  // namespace

std::string read_file(const fs::path& file, std::uint64_t max_bytes) {
  const OpenFile stream = open_to_read(limits::at_most(max_bytes, file));
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), stream.get())) {
    if (bytes.size() + count > max_bytes) reject("{}: too long; the limit is {} MiB", file.string(), max_bytes >> 20U);
    bytes.append(block.data(), count);
  }
  if (std::ferror(stream.get())) reject("cannot read {}: {}", file.string(), last_error());
  return bytes;
}

std::string read_file_start(const fs::path& file, std::size_t count) {
  const OpenFile stream = open_to_read(file);
  std::string bytes(count, '\0');
  bytes.resize(std::fread(bytes.data(), 1, count, stream.get()));
  if (std::ferror(stream.get())) reject("cannot read {}: {}", file.string(), last_error());
  return bytes;
}

std::string read_text(const fs::path& file, std::uint64_t max_bytes) {
  std::string bytes = read_file(file, max_bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, file);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

void write_file(const fs::path& file, std::string_view bytes) {
  const fs::path partial = partial_file_beside(file);
  const OpenFile stream{std::fopen(partial.c_str(), "wbx")};
  if (!stream) reject("cannot write {}: {}", file.string(), last_error());
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size() || std::fflush(stream.get()) != 0 ||
      fdatasync(fileno(stream.get())) != 0 || std::rename(partial.c_str(), file.c_str()) != 0) {
    const int cause = errno;
    std::remove(partial.c_str());
    throw std::system_error(cause, std::generic_category(), "cannot write " + file.string());
  }
  sync_folder(file.parent_path());
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;  // a folder may allow writing but not reading
  const int cause = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  // File systems that cannot sync a folder, such as SMB and many under FUSE, say so with various other codes.
  if (cause == EIO || cause == ENOSPC || cause == EDQUOT)
    throw std::system_error(cause, std::generic_category(), "cannot write to " + folder.string());
}

void create_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) reject("cannot create the folder {}: {}", folder.string(), error.message());
  for (const auto& entry : fs::directory_iterator(folder))
    if (const std::string name = entry.path().filename(); !name.starts_with('.') || !name.ends_with(".partial"))
      reject("{} already holds files; choose a new or empty folder", folder.string());
}

}  // namespace floret::inline core
