#pragma once

#include <floret/settings.hpp>

#include <string>
#include <string_view>

#include "core/files.hpp"

namespace floret::inline core {

/// Comments are allowed. Errors start with `origin`.
Json parse_json(std::string_view text, std::string_view origin);

Json read_json(const fs::path& file, std::uint64_t max_bytes = default_text_bytes);

/// Throws InputError unless `value` has a format_version of at most `newest`.
void require_version(const Json& value, int newest, std::string_view origin);

/// One line by default. Bytes that are not UTF-8, as in some file names, become U+FFFD.
std::string to_text(const Json& value, int indent = -1);

}  // namespace floret::inline core
