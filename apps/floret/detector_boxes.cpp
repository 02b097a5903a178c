#include <floret/detector.hpp>

#include "apps/floret/positioning.hpp"

namespace floret::cli {

BoxSource load_detector_boxes(const Arguments& arguments) {
  DetectorOptions options;
  options.device = arguments.text("device", options.device);
  options.precision = arguments.text("precision", options.precision);
  if (arguments.has("conf")) options.confidence = arguments.number("conf");
  const auto detector = std::make_shared<Detector>(arguments.text("weights"), options);
  return {[detector](const cv::Mat& image) { return detector->detect(image); }, detector->names()};
}

}  // namespace floret::cli
