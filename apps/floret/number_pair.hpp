#pragma once

#include <opencv2/core/types.hpp>

#include "apps/floret/command.hpp"

namespace floret::cli {

/// The two values of an option such as "--board 9x6", each as that option alone. A single value stands for both.
inline std::pair<Arguments, Arguments> split_option(const Arguments& arguments, const std::string& name,
                                                    const char* separators) {
  const std::string text = arguments.text(name);
  const std::size_t at = text.find_first_of(separators);
  const auto alone = [&](const std::string& value) { return Arguments{{{name, {value}}}, {}}; };
  return {alone(text.substr(0, at)), alone(at == std::string::npos ? text : text.substr(at + 1))};
}

/// Reads "N" or "WxH".
inline cv::Size size_option(const Arguments& arguments, const std::string& name) {
  const auto [width, height] = split_option(arguments, name, "xX");
  return {width.integer(name, 0), height.integer(name, 0)};
}

}  // namespace floret::cli
