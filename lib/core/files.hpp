#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

namespace floret::inline core {

namespace fs = std::filesystem;

/// The most that read_text and read_json take unless their caller knows better; core/limits.hpp has limits by kind.
constexpr std::uint64_t default_text_bytes = 1U << 28U;

/// The file's bytes. Throws InputError if it cannot be read or is longer than `max_bytes`. A regular file that is too
/// long is refused unread, and a pipe as soon as it passes the limit.
std::string read_file(const fs::path& file, std::uint64_t max_bytes = std::numeric_limits<std::uint64_t>::max());

/// The first `count` bytes, or all of a shorter file: enough to tell its format before reading the rest.
std::string read_file_start(const fs::path& file, std::size_t count);

/// The file as UTF-8 without a byte-order mark. A UTF-16 file, which declares itself by its mark, is converted.
std::string read_text(const fs::path& file, std::uint64_t max_bytes = default_text_bytes);

/// Replaces `file` in one step: after a crash or a full disk it holds either the old bytes or the new ones. Processes
/// on any number of hosts may write the same file at once, and one of them wins.
void write_file(const fs::path& file, std::string_view bytes);

/// Makes a rename in `folder` survive a power cut, where the file system can.
void sync_folder(const fs::path& folder);

/// Creates a folder for a command's results. One that already holds files is refused, so nothing is overwritten.
/// What a killed write_file left does not count.
void create_output_folder(const fs::path& folder);

}  // namespace floret::inline core
