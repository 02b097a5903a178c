#include "core/error.hpp"
#include "stereo/calibration_formats.hpp"

namespace floret::stereo {
namespace {

template <int Rows, int Columns>
std::vector<double> flat_list(const cv::Matx<double, Rows, Columns>& matrix) {
  return {matrix.val, matrix.val + Rows * Columns};
}

Json camera_info_json(const Eye& eye, cv::Size size, double x_mm) {
  const RectifiedCamera& camera = eye.rectified;
  const cv::Matx34d projection{camera.fx, 0, camera.cx, -camera.fx * x_mm / 1000, 0, camera.fy, camera.cy, 0, 0,
                               0,         1, 0};
  return {{"image_width", size.width},
          {"image_height", size.height},
          {"distortion_model", distortion_model_of(eye.raw)},
          {"camera_matrix", flat_list(eye.raw.matrix)},
          {"distortion_coefficients", eye.raw.distortion},
          {"rectification_matrix", flat_list(eye.rectified_from_raw)},
          {"projection_matrix", flat_list(projection)}};
}

}  // namespace

bool is_ros_file(const CalibrationFields& fields) {
  return fields.has("camera_matrix") || fields.has("projection_matrix");
}

StereoCalibration read_ros(const std::vector<CalibrationFields>& files, UnnamedLens lens) {
  if (files.size() != 2) reject("{}: a ROS calibration is two files, one for each eye", files[0].origin());
  std::array<Eye, 2> eyes;
  std::array<double, 2> x_mm{};
  for (const int i : {0, 1}) {
    const cv::Matx34d projection = files[i].matrix<3, 4>("projection_matrix");
    eyes.at(i) = {read_raw_camera(files[i], "camera_matrix", "distortion_coefficients", lens),
                  files[i].matrix<3, 3>("rectification_matrix"), projected_camera(projection)};
    x_mm.at(i) = -1000 * projection(0, 3) / projection(0, 0);
    if (!stated_size(files[i])) reject("{}: the key image_width is missing", files[i].origin());
  }
  const std::string both = files[0].origin() + " and " + files[1].origin();
  if (stated_size(files[0]) != stated_size(files[1])) reject("{} give different image sizes", both);
  if (x_mm[0] == x_mm[1]) reject("{} give no baseline; it is in the right eye's projection_matrix[0][3]", both);
  if (std::min(x_mm[0], x_mm[1]) < 0) reject("{}: the eyes are swapped: projection_matrix[0][3] is positive", both);
  const int right = x_mm[1] > x_mm[0] ? 1 : 0;
  StereoCalibration result{*stated_size(files[0]), eyes.at(1 - right), eyes.at(right), std::abs(x_mm[1] - x_mm[0])};
  result.driver_rectified = {result.left.rectified, result.right.rectified};
  with_origin(both, [&] { result.check(); });
  return result;
}

Json ros_json(const StereoCalibration& calibration) {
  return {{"left", camera_info_json(calibration.left, calibration.size, 0)},
          {"right", camera_info_json(calibration.right, calibration.size, calibration.baseline_mm)}};
}

}  // namespace floret::stereo
