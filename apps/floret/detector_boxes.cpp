#include "apps/floret/positioning.hpp"
#include "core/error.hpp"

#ifdef FLORET_NETWORKS
#include <floret/detector.hpp>
#endif

namespace floret::cli {

BoxSource load_detector_boxes(const Arguments& arguments) {
#ifdef FLORET_NETWORKS
  DetectorOptions options;
  options.device = arguments.text("device", options.device);
  options.precision = arguments.text("precision", options.precision);
  if (arguments.has("conf")) options.confidence = arguments.number("conf");
  const auto detector = std::make_shared<Detector>(arguments.text("weights"), options);
  return {[detector](const cv::Mat& image) { return detector->detect(image); }, detector->names()};
#else
  reject("cannot run {}: this floret was built without LibTorch; give --boxes instead", arguments.text("weights"));
#endif
}

}  // namespace floret::cli
