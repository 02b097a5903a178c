#pragma once

// Pieces of a self-contained page. Each function takes plain text and returns HTML.

#include <opencv2/core/mat.hpp>

#include "core/text.hpp"

namespace floret::report::html {

std::string escaped(std::string_view text);

std::string heading(std::string_view text);
std::string note(std::string_view text);

/// The first row is the header. The first `text_columns` are flush left, the rest right.
std::string table(const TextRows& rows, std::size_t text_columns = 1);

/// A BGR image, embedded as JPEG, over its caption's lines.
std::string picture(const cv::Mat& image, const std::vector<std::string>& caption);

/// `items` and `body` are HTML.
std::string flow(const std::string& items);
std::string page(std::string_view title, const std::string& body);

}  // namespace floret::report::html
