#include "stereo/calibration_files.hpp"

#include <opencv2/core.hpp>

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/tokens.hpp"
#include "stereo/calibration_formats.hpp"
#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

StereoCalibration read_any_format(std::vector<CalibrationFields> files, std::optional<cv::Size> image_size,
                                  UnnamedLens lens) {
  if (std::ranges::any_of(files, is_ros_file)) return read_ros(files, lens);
  for (std::size_t i = 1; i < files.size(); ++i) files[0].merge(files[i]);
  return is_zed_file(files[0]) ? read_zed(files[0], image_size) : read_opencv(files[0], image_size, lens);
}

}  // namespace

RawCamera read_raw_camera(const CalibrationFields& fields, std::string_view matrix, std::string_view distortion,
                          UnnamedLens lens) {
  const std::string model = formats::ascii_lower(fields.text("distortion_model", ""));
  const bool is_fisheye = model == "equidistant" || model == "fisheye";
  if (!model.empty() && !is_fisheye && model != "plumb_bob" && model != "rational_polynomial")
    reject("{}: distortion_model is '{}'; it must be plumb_bob, rational_polynomial or equidistant", fields.origin(),
           printable(model));
  RawCamera camera{fields.matrix<3, 3>(matrix), fields.numbers(distortion), is_fisheye};
  const bool may_be_fisheye = camera.distortion.size() == 4 && cv::norm(camera.distortion) > 0;
  // floret's own files carry a version, and have always named a fisheye.
  if (model.empty() && may_be_fisheye && lens == UnnamedLens::refused && !fields.has("format_version"))
    reject(
        "{}: {} has four values, which may be a fisheye's k1 to k4 or an ordinary lens's k1, k2, p1 and p2; add "
        "distortion_model to the file, as equidistant for cv::fisheye's or else as plumb_bob",
        fields.origin(), distortion);
  return camera;
}

std::string distortion_model_of(const RawCamera& camera) {
  if (camera.fisheye) return "equidistant";
  return camera.distortion.size() > 5 ? "rational_polynomial" : "plumb_bob";
}

std::optional<cv::Size> stated_size(const CalibrationFields& fields) {
  if (!fields.has("image_width") && !fields.has("image_height")) return std::nullopt;
  const auto side = [&](const char* key) {
    const double value = fields.number(key);
    if (value < 1 || value > 1e6 || value != std::floor(value))
      reject("{}: {} is {}; it must be a number of pixels", fields.origin(), key, value);
    return static_cast<int>(value);
  };
  return cv::Size{side("image_width"), side("image_height")};
}

void read_sigma(const CalibrationFields& fields, StereoCalibration& calibration) {
  for (const auto& [key, value] : sigma_keys(calibration.sigma)) *value = fields.number(key, *value);
  with_origin(fields.origin(), [&] { calibration.check(); });
}

std::vector<CalibrationFields> read_calibration_fields(const std::vector<fs::path>& files) {
  std::vector<CalibrationFields> fields;
  fields.reserve(files.size());
  for (const fs::path& file : files)
    fields.emplace_back(CalibrationText{file.string(), read_text(file, limits::calibration_bytes)});
  return fields;
}

StereoCalibration read_calibration(const std::vector<CalibrationFields>& files, std::optional<cv::Size> image_size,
                                   UnnamedLens lens) {
  if (files.empty()) reject("no calibration file is given");
  StereoCalibration calibration = read_any_format(files, image_size, lens);
  for (const CalibrationFields& fields : files) read_sigma(fields, calibration);
  return calibration;
}

Json calibration_json(const StereoCalibration& calibration) {
  Json result = opencv_json(calibration);
  const StereoCalibration reread = read_calibration({{result, "the calibration"}}, std::nullopt);
  if (!is_rectified_alike(reread.left, calibration.left) || !is_rectified_alike(reread.right, calibration.right))
    result = ros_json(calibration);
  CalibrationSigma sigma = calibration.sigma;
  for (const auto& [key, value] : sigma_keys(sigma)) result[key] = *value;
  return result;
}

}  // namespace floret::stereo

namespace floret {

StereoCalibration StereoCalibration::parse(const std::vector<CalibrationText>& files,
                                           std::optional<cv::Size> image_size) {
  return stereo::read_calibration(std::vector<stereo::CalibrationFields>(files.begin(), files.end()), image_size);
}

StereoCalibration StereoCalibration::load(const std::vector<fs::path>& files, std::optional<cv::Size> image_size) {
  return stereo::read_calibration(stereo::read_calibration_fields(files), image_size);
}

}  // namespace floret
