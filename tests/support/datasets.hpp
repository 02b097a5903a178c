#pragma once

#include <catch2/catch_test_macros.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "core/log.hpp"
#include "core/random.hpp"
#include "support/files.hpp"

namespace floret::test {

/// Random discs, different for each seed.
inline cv::Mat picture(int seed, cv::Size size = {96, 64}) {
  Random random{static_cast<std::uint64_t>(seed)};
  cv::Mat image(size, CV_8UC3, cv::Scalar::all(110));
  for (int i = 0; i < 150; ++i) {
    const cv::Point centre{random.below(size.width), random.below(size.height)};
    const cv::Scalar colour{random.uniform(20, 200), random.uniform(20, 200), random.uniform(20, 200)};
    cv::circle(image, centre, 2 + random.below(size.height / 8), colour, cv::FILLED);
  }
  return image;
}

inline std::string encoded(const cv::Mat& image, const std::string& extension, const std::vector<int>& options = {}) {
  std::vector<uchar> bytes;
  cv::imencode(extension, image, bytes, options);
  return {bytes.begin(), bytes.end()};
}

inline std::string jpeg(int seed) { return encoded(picture(seed), ".jpg"); }

/// Inserts an EXIF segment that holds an orientation and then `rest`.
inline std::string with_exif(const std::string& jpeg_bytes, int orientation, const std::string& rest = "") {
  using namespace std::string_literals;
  const std::string exif = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + static_cast<char>(orientation) +
                           std::string(6, '\0') + rest;
  const std::size_t length = exif.size() + 2;
  return "\xFF\xD8\xFF\xE1"s + static_cast<char>(length >> 8U) + static_cast<char>(length) + exif +
         jpeg_bytes.substr(2);
}

/// The messages that `step` logs.
inline std::string logged_by(const std::function<void()>& step) {
  log_info("");  // creates the logger
  std::ostringstream text;
  auto& sinks = spdlog::get("floret")->sinks();
  const auto saved = std::exchange(sinks, {std::make_shared<spdlog::sinks::ostream_sink_mt>(text)});
  CHECK_NOTHROW(step());
  sinks = saved;
  return text.str();
}

}  // namespace floret::test
