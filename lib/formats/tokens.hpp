#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace floret::formats {

/// Lines end in LF, CRLF or CR. Blank lines are kept, so an index gives the line number.
std::vector<std::string_view> lines_of(std::string_view text);

std::string_view without_blanks(std::string_view text);

/// `text` with ordinary spaces for the no-break ones that come with text copied from a web page.
std::string with_plain_spaces(std::string_view text);

/// `text` without a pair of double quotes around it.
std::string_view without_quotes(std::string_view text);

/// The parts between separators, without blanks around them or empty ones at the end.
std::vector<std::string_view> fields_of(std::string_view text, std::string_view separators);

std::string ascii_lower(std::string text);

/// The finite number that is the whole of `word`, with a decimal point or comma, whatever the locale.
std::optional<double> decimal_number(std::string_view word);

/// The start of `text` in quotes, for a message.
std::string excerpt(std::string_view text);

}  // namespace floret::formats
