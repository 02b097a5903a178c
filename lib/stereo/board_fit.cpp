#include "stereo/board_fit.hpp"

#include <opencv2/calib3d.hpp>

#include <algorithm>

#include "core/error.hpp"

namespace floret::stereo {
namespace {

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

/// Both eyes together, starting from `eyes`.
BoardFit refine_pair(const BoardViews& views, const std::array<RawCamera, 2>& eyes) {
  std::array matrices{cv::Mat(eyes[0].matrix), cv::Mat(eyes[1].matrix)};
  std::array distortions{cv::Mat(eyes[0].distortion, true), cv::Mat(eyes[1].distortion, true)};
  cv::Mat rotation;
  cv::Mat translation_mm;
  std::array<cv::Mat, 2> unused;
  cv::Mat errors_px;
  BoardFit fit;
  fit.rms_px =
      cv::stereoCalibrate(std::vector(views.pixels[0].size(), views.points_mm), views.pixels[0], views.pixels[1],
                          matrices[0], distortions[0], matrices[1], distortions[1], views.image_size, rotation,
                          translation_mm, unused[0], unused[1], errors_px, cv::CALIB_USE_INTRINSIC_GUESS);
  for (int i = 0; i < errors_px.rows; ++i) fit.pair_rms_px.push_back(cv::norm(errors_px.row(i)) / std::sqrt(2));
  if (fit.rms_px < most_board_rms_px)
    fit.calibration = StereoCalibration::from_extrinsics(views.image_size, {matrices[0], distortions[0]},
                                                         {matrices[1], distortions[1]}, rotation, translation_mm);
  return fit;
}

}  // namespace

BoardFit fit_board_views(const BoardViews& views) {
  std::array<RawCamera, 2> eyes;
  for (const int eye : {0, 1}) {
    cv::Mat matrix;
    cv::Mat distortion;
    std::vector<cv::Mat> rotations;
    cv::calibrateCamera(std::vector(views.pixels[0].size(), views.points_mm), views.pixels.at(eye), views.image_size,
                        matrix, distortion, rotations, cv::noArray());
    check_tilts(rotations);
    eyes.at(eye) = {matrix, distortion};
  }
  BoardFit fit = refine_pair(views, eyes);
  if (!(fit.rms_px < most_board_rms_px)) return fit;
  with_origin("these pairs leave the calibration too uncertain; take more", [&] {
    fit.calibration.sigma = jackknife_sigma(views, fit.calibration);
    fit.calibration.check();
  });
  return fit;
}

}  // namespace floret::stereo
