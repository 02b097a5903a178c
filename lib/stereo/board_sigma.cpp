#include <opencv2/calib3d.hpp>

#include "stereo/board_fit.hpp"

namespace floret::stereo {
namespace {

/// Each eye's fx, fy, cx, cy and five coefficients, then the right eye's turn and shift from the left.
constexpr int eye_parameters = 9;
using PairParameters = cv::Vec<double, 2 * eye_parameters + 6>;
using BoardPose = cv::Vec6d;

RawCamera eye_of(const PairParameters& parameters, int eye) {
  const double* values = parameters.val + eye * eye_parameters;
  return {{values[0], 0, values[2], 0, values[1], values[3], 0, 0, 1}, {values + 4, values + eye_parameters}};
}

cv::Vec3d turn_of(const PairParameters& parameters) { return cv::Vec3d(parameters.val + 2 * eye_parameters); }
cv::Vec3d shift_mm_of(const PairParameters& parameters) { return cv::Vec3d(parameters.val + 2 * eye_parameters + 3); }

PairParameters parameters_of(const StereoCalibration& calibration) {
  std::vector<double> values;
  for (const RawCamera& eye : {calibration.left.raw, calibration.right.raw}) {
    values.insert(values.end(), {eye.matrix(0, 0), eye.matrix(1, 1), eye.matrix(0, 2), eye.matrix(1, 2)});
    values.insert(values.end(), eye.distortion.begin(), eye.distortion.end());
  }
  const cv::Matx33d right_from_rectified = calibration.right.rectified_from_raw.t();
  cv::Vec3d turn;
  cv::Rodrigues(right_from_rectified * calibration.left.rectified_from_raw, turn);
  for (const cv::Vec3d& three : {turn, right_from_rectified * cv::Vec3d{-calibration.baseline_mm, 0, 0}})
    values.insert(values.end(), three.val, three.val + 3);
  return PairParameters(values.data());
}

/// Where one pair's corners are predicted, less where they were seen, as a column.
cv::Mat1d corner_errors(const BoardViews& views, std::size_t pair, const PairParameters& parameters,
                        const BoardPose& pose) {
  std::array<cv::Vec3d, 2> turns{cv::Vec3d(pose.val)};
  std::array<cv::Vec3d, 2> shifts_mm{cv::Vec3d(pose.val + 3)};
  cv::composeRT(turns[0], shifts_mm[0], turn_of(parameters), shift_mm_of(parameters), turns[1], shifts_mm[1]);
  const std::vector<cv::Point3d> points_mm(views.points_mm.begin(), views.points_mm.end());
  std::vector<double> errors;
  for (const int eye : {0, 1}) {
    const RawCamera camera = eye_of(parameters, eye);
    std::vector<cv::Point2d> pixels;
    cv::projectPoints(points_mm, turns.at(eye), shifts_mm.at(eye), camera.matrix, camera.distortion, pixels);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      const cv::Point2d error = pixels[i] - cv::Point2d(views.pixels.at(eye)[pair][i]);
      errors.insert(errors.end(), {error.x, error.y});
    }
  }
  return cv::Mat(errors, true);
}

template <int Count, class Errors>
cv::Mat1d jacobian_at(const cv::Vec<double, Count>& values, const Errors& errors_at) {
  constexpr double step = 1e-6;
  const cv::Mat1d errors = errors_at(values);
  cv::Mat1d jacobian(errors.rows, Count);
  for (int i = 0; i < Count; ++i) {
    cv::Vec<double, Count> moved = values;
    moved[i] += step;
    jacobian.col(i) = (errors_at(moved) - errors) / step;
  }
  return jacobian;
}

/// One pair's normal equations, with the right-hand side as their last column. What moving the board would explain
/// as well says nothing of the camera, and is taken out.
cv::Mat1d normal_equations(const BoardViews& views, std::size_t pair, const PairParameters& parameters) {
  const RawCamera left = eye_of(parameters, 0);
  cv::Vec3d turn;
  cv::Vec3d shift_mm;
  cv::solvePnP(views.points_mm, views.pixels[0][pair], left.matrix, left.distortion, turn, shift_mm);
  const BoardPose pose{turn[0], turn[1], turn[2], shift_mm[0], shift_mm[1], shift_mm[2]};
  const cv::Mat1d by_pose =
      jacobian_at(pose, [&](const BoardPose& moved) { return corner_errors(views, pair, parameters, moved); });
  cv::Mat1d columns;
  cv::hconcat(
      jacobian_at(parameters, [&](const PairParameters& moved) { return corner_errors(views, pair, moved, pose); }),
      -corner_errors(views, pair, parameters, pose), columns);
  columns -= by_pose * (by_pose.inv(cv::DECOMP_SVD) * columns);
  return cv::Mat(columns.colRange(0, PairParameters::channels).t() * columns);
}

StereoCalibration solved_calibration(cv::Size size, PairParameters parameters, const cv::Mat1d& equations) {
  cv::Mat change;
  cv::solve(equations.colRange(0, equations.rows), equations.col(equations.rows), change, cv::DECOMP_QR);
  parameters += PairParameters(change.ptr<double>());
  cv::Matx33d rotation;
  cv::Rodrigues(turn_of(parameters), rotation);
  return StereoCalibration::from_extrinsics(size, eye_of(parameters, 0), eye_of(parameters, 1), rotation,
                                            shift_mm_of(parameters));
}

/// The disparity of each corner, less that at infinity.
std::vector<double> parallaxes_px(const BoardViews& views, const StereoCalibration& calibration) {
  std::vector<double> result;
  for (std::size_t pair = 0; pair < views.pixels[0].size(); ++pair) {
    std::array<Corners, 2> slopes;
    for (const int side : {0, 1}) {
      const Eye& eye = side == 0 ? calibration.left : calibration.right;
      cv::undistortPoints(views.pixels.at(side)[pair], slopes.at(side), eye.raw.matrix, eye.raw.distortion,
                          eye.rectified_from_raw);
    }
    for (std::size_t i = 0; i < slopes[0].size(); ++i)
      result.push_back(calibration.left.rectified.fx * (slopes[0][i].x - slopes[1][i].x));
  }
  return result;
}

}  // namespace

// Each pair is left out by one Gauss–Newton step. OpenCV's own solver is slow, and stops short when it starts so near.
CalibrationSigma jackknife_sigma(const BoardViews& views, const StereoCalibration& calibration) {
  const PairParameters parameters = parameters_of(calibration);
  const std::size_t pairs = views.pixels[0].size();
  std::vector<cv::Mat1d> equations;
  cv::Mat1d all = cv::Mat1d::zeros(PairParameters::channels, PairParameters::channels + 1);
  for (std::size_t pair = 0; pair < pairs; ++pair)
    all += equations.emplace_back(normal_equations(views, pair, parameters));

  const StereoCalibration whole = solved_calibration(views.image_size, parameters, all);
  const std::vector<double> whole_px = parallaxes_px(views, whole);
  cv::Vec3d variances;
  for (const cv::Mat1d& own : equations) {
    const StereoCalibration part = solved_calibration(views.image_size, parameters, all - own);
    variances += cv::Vec3d{cv::norm(parallaxes_px(views, part), whole_px, cv::NORM_L2SQR) / whole_px.size(),
                           std::pow(part.baseline_mm / whole.baseline_mm - 1, 2),
                           std::pow(part.left.rectified.fx / whole.left.rectified.fx - 1, 2)} *
                 ((pairs - 1.0) / pairs);
  }
  // No pair shows whether the board is printed to its stated size.
  constexpr double board_size_sigma = 5e-4;
  return {std::sqrt(variances[0]), std::hypot(std::sqrt(variances[1]), board_size_sigma), std::sqrt(variances[2])};
}

}  // namespace floret::stereo
