#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace floret::inline core {

/// The candidate at the smallest edit distance from `word`. There must be one.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// `text` with control characters written as \xNN, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// `text` as one word of a shell's command, quoted if need be.
std::string shell_word(const std::string& text);

bool is_utf8(std::string_view text);

using TextRows = std::vector<std::vector<std::string>>;

/// Aligned columns under a header, which is the first row. The first `text_columns` are flush left, the rest right.
std::string format_table(const TextRows& rows, std::size_t text_columns = 1);

}  // namespace floret::inline core
