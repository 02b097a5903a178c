#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace floret {

namespace fs = std::filesystem;

/// The file's bytes. Throws InputError if it cannot be read.
std::string read_file(const fs::path& file);

/// The file as UTF-8 without a byte-order mark. A UTF-16 file, which declares itself by its mark, is converted.
std::string read_text(const fs::path& file);

/// Replaces `file` in one step: after a crash or a full disk it holds either the old bytes or the new ones.
void write_file(const fs::path& file, std::string_view bytes);

/// Creates a folder for a command's results. One that already holds files is refused, so nothing is overwritten.
/// What a killed write_file left does not count.
void create_output_folder(const fs::path& folder);

}  // namespace floret
