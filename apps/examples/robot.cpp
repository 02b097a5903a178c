// Finds the flowers in one side-by-side stereo frame, and prints where the arm should go.

#include <floret/floret.hpp>

#include <opencv2/imgcodecs.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: robot WEIGHTS RIG FRAME\n";
    return 2;
  }
  const floret::Detector detector{argv[1]};
  const floret::Locator locator{floret::Rig::load(argv[2])};
  const long rail_pulses = locator.rig().rail.pulses(locator.rig().rail.stops_mm.front());

  const cv::Mat both = cv::imread(argv[3]);
  const auto frame = locator.rectify(both.colRange(0, both.cols / 2), both.colRange(both.cols / 2, both.cols));
  for (const floret::Target& target : locator.locate(frame, detector.detect(frame.left), rail_pulses)) {
    std::cout << detector.names()[target.detection.class_id] << ": ";
    if (target.ok())
      std::cout << "pick at " << target.arm_mm << " mm\n";
    else
      std::cout << to_string(target.status) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
