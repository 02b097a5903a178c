#include "stereo/chessboard.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "data/image.hpp"

namespace floret {
namespace {

using Corners = std::vector<cv::Point2f>;

Corners find_corners(const cv::Mat& bgr, cv::Size pattern) {
  cv::Mat grey;
  cv::cvtColor(bgr, grey, cv::COLOR_BGR2GRAY);
  Corners corners;
  if (!cv::findChessboardCorners(grey, pattern, corners)) return {};
  // The window that refines a corner must not reach the next one.
  double spacing_px = grey.cols;
  for (int i = 0; i + pattern.width < std::ssize(corners); ++i)
    spacing_px = std::min(
        {spacing_px, cv::norm(corners[i + 1] - corners[i]), cv::norm(corners[i + pattern.width] - corners[i])});
  const int half = std::clamp(static_cast<int>(spacing_px / 3), 2, 15);
  cv::cornerSubPix(grey, corners, {half, half}, {-1, -1}, {cv::TermCriteria::COUNT + cv::TermCriteria::EPS, 50, 1e-3});
  return corners;
}

/// Views of a board that is never tilted fit any focal length equally well.
void check_tilts(const std::vector<cv::Mat>& rotations) {
  std::vector<cv::Vec3d> normals;
  double least_cosine = 1;
  for (const cv::Mat& vector : rotations) {
    cv::Matx33d rotation;
    cv::Rodrigues(vector, rotation);
    normals.push_back(rotation * cv::Vec3d{0, 0, 1});
    for (const cv::Vec3d& other : normals) least_cosine = std::min(least_cosine, std::abs(other.dot(normals.back())));
  }
  if (least_cosine > std::cos(10 * CV_PI / 180))
    reject("the board's tilt varies by less than 10°; tilt it more between pairs");
}

}  // namespace

ChessboardSummary calibrate_stereo(const std::vector<fs::path>& left, const std::vector<fs::path>& right,
                                   const Chessboard& board) {
  const cv::Size pattern = board.inner_corners;
  if (left.size() != right.size() || left.empty())
    reject("there are {} left images and {} right ones; they must be pairs", left.size(), right.size());
  if (std::min(pattern.width, pattern.height) < 3 || std::max(pattern.width, pattern.height) > 100)
    reject("the board has {}x{} inner corners; each side must have 3 to 100", pattern.width, pattern.height);
  if (!(board.square_mm >= 0.5)) reject("the squares are {} mm; give their side in millimetres", board.square_mm);

  const cv::Size size = read_image(left[0]).size();
  std::vector<Corners> found(2 * left.size());
  parallel_for(found.size(), [&](std::size_t i) {
    const fs::path& file = (i % 2 == 0 ? left : right)[i / 2];
    const cv::Mat image = read_image(file);
    if (image.size() != size)
      reject("{} is {}x{}, but {} is {}x{}", file.string(), image.cols, image.rows, left[0].string(), size.width,
             size.height);
    found[i] = find_corners(image, pattern);
  });
  std::array<std::vector<Corners>, 2> seen;
  std::vector<std::size_t> used;
  for (std::size_t pair = 0; pair < left.size(); ++pair) {
    Corners &one = found[2 * pair], &other = found[2 * pair + 1];
    if (one.empty() || other.empty()) continue;
    // A symmetrical board can be read from either end.
    if ((one.back() - one.front()).dot(other.back() - other.front()) < 0) std::ranges::reverse(other);
    seen[0].push_back(one);
    seen[1].push_back(other);
    used.push_back(pair);
  }
  if (used.size() < 3)
    reject(
        "a board of {}x{} inner corners is in both images of {} of the {} pairs; at least 3 are needed. A board of "
        "10x7 squares has 9x6 inner corners",
        pattern.width, pattern.height, used.size(), left.size());

  std::vector<cv::Point3f> corners_mm(pattern.area());
  for (int i = 0; i < pattern.area(); ++i)
    corners_mm[i] = cv::Point3f(cv::Point3i(i % pattern.width, i / pattern.width, 0)) * board.square_mm;
  const std::vector boards(used.size(), corners_mm);
  std::array<cv::Mat, 2> matrices, distortions;
  for (const int eye : {0, 1}) {
    std::vector<cv::Mat> rotations;
    cv::calibrateCamera(boards, seen.at(eye), size, matrices.at(eye), distortions.at(eye), rotations, cv::noArray());
    check_tilts(rotations);
  }
  cv::Mat rotation, translation_mm, essential, fundamental, errors_px;
  ChessboardSummary summary;
  summary.rms_px =
      cv::stereoCalibrate(boards, seen[0], seen[1], matrices[0], distortions[0], matrices[1], distortions[1], size,
                          rotation, translation_mm, essential, fundamental, errors_px, cv::CALIB_USE_INTRINSIC_GUESS);
  summary.pair_rms_px.resize(left.size());
  for (int i = 0; i < std::ssize(used); ++i) summary.pair_rms_px[used[i]] = cv::norm(errors_px.row(i)) / std::sqrt(2);
  if (!(summary.rms_px < 2)) {
    const auto worst = std::ranges::max_element(summary.pair_rms_px) - summary.pair_rms_px.begin();
    reject("the corners fit only to {:.1f} px, worst in {} and {}; are the images paired in order?", summary.rms_px,
           left[worst].string(), right[worst].string());
  }
  summary.calibration = StereoCalibration::from_extrinsics(size, {matrices[0], distortions[0]},
                                                           {matrices[1], distortions[1]}, rotation, translation_mm);
  return summary;
}

}  // namespace floret
