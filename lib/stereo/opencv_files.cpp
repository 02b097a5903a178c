#include <opencv2/core.hpp>

#include "core/error.hpp"
#include "core/log.hpp"
#include "formats/paths.hpp"
#include "stereo/calibration_formats.hpp"

namespace floret::stereo {
namespace {

/// A baseline is taken to be at least this long, so a T of that length or more is in millimetres.
constexpr double least_baseline_mm = 15;
/// A T up to this long is in metres. Between the two it could be in centimetres, inches or squares.
constexpr double most_baseline_m = 0.6;

constexpr int calibration_version = 1;
/// As a share of the side. Lenses are mounted to 3%, and the next common size is 5% away.
constexpr double most_centre_offset = 0.04;

/// OpenCV's T is in whatever unit the board's squares were given in.
cv::Vec3d opencv_translation_mm(const CalibrationFields& fields) {
  const cv::Vec3d translation(fields.matrix<3, 1>("T").val);
  const double length = cv::norm(translation);
  if (length >= least_baseline_mm || fields.has("format_version")) return translation;
  if (length < least_baseline_mm / 1000 || length > most_baseline_m)
    reject("{}: T is {:.3g} long, so its unit is unclear; give it in millimetres", fields.origin(), length);
  log_warning(fmt::format("{}: T is {:.3g} long; reading it as metres", fields.origin(), length));
  return 1000 * translation;
}

/// The size of a file that states none is the image's, provided that the principal point lies near its middle.
cv::Size opencv_size(const CalibrationFields& fields, const cv::Matx33d& matrix, std::optional<cv::Size> image_size) {
  if (const auto size = stated_size(fields)) return *size;
  if (!image_size) reject("{}: the keys image_width and image_height are missing", fields.origin());
  if (std::abs(matrix(0, 2) / image_size->width - 0.5) > most_centre_offset ||
      std::abs(matrix(1, 2) / image_size->height - 0.5) > most_centre_offset)
    reject(
        "{}: the principal point ({:.0f}, {:.0f}) is far from the middle of a {}x{} image, so the calibration may be "
        "for "
        "another size; add the size at which it was made to the file, as image_width and image_height",
        fields.origin(), matrix(0, 2), matrix(1, 2), image_size->width, image_size->height);
  return *image_size;
}

std::vector<std::pair<std::string, cv::Mat>> opencv_matrices(const StereoCalibration& calibration) {
  const Eye& left = calibration.left;
  const Eye& right = calibration.right;
  const auto row = [](const std::vector<double>& values) {
    return values.empty() ? cv::Mat(cv::Mat::zeros(1, 5, CV_64F)) : cv::Mat(values, true).reshape(1, 1);
  };
  std::vector<std::pair<std::string, cv::Mat>> matrices{
      {"M1", cv::Mat(left.raw.matrix)},
      {"D1", row(left.raw.distortion)},
      {"M2", cv::Mat(right.raw.matrix)},
      {"D2", row(right.raw.distortion)},
      {"R", cv::Mat(right.rectified_from_raw.t() * left.rectified_from_raw)},
      {"T", cv::Mat(right.rectified_from_raw.t() * cv::Vec3d{-calibration.baseline_mm, 0, 0})}};
  if (!calibration.driver_rectified) return matrices;
  for (const int eye : {0, 1}) {
    const auto& [fx, fy, cx, cy] = calibration.driver_rectified->at(eye);
    const cv::Matx34d projection{fx, 0, cx, -eye * fx * calibration.baseline_mm, 0, fy, cy, 0, 0, 0, 1, 0};
    matrices.emplace_back(fmt::format("P{}", eye + 1), cv::Mat(projection));
  }
  return matrices;
}

}  // namespace

StereoCalibration read_opencv(const CalibrationFields& fields, std::optional<cv::Size> image_size, UnnamedLens lens) {
  if (fields.number("format_version", calibration_version) != calibration_version)
    reject("{}: format_version is {}; this floret reads {}", fields.origin(), fields.number("format_version"),
           calibration_version);
  // OpenCV's sample calls a camera matrix M, and its fisheye functions call it K.
  const std::string matrix = fields.has("K1") && !fields.has("M1") ? "K" : "M";
  const RawCamera left = read_raw_camera(fields, matrix + "1", "D1", lens);
  const RawCamera right = read_raw_camera(fields, matrix + "2", "D2", lens);
  const cv::Size size = opencv_size(fields, (left.matrix + right.matrix) * 0.5, image_size);
  const cv::Matx33d rotation = fields.matrix<3, 3>("R");
  const cv::Vec3d translation_mm = opencv_translation_mm(fields);
  StereoCalibration calibration = with_origin(
      fields.origin(), [&] { return StereoCalibration::from_extrinsics(size, left, right, rotation, translation_mm); });
  const auto has_projection = [&](const char* key) { return fields.has(key) && fields.numbers(key).size() == 12; };
  if (has_projection("P1") && has_projection("P2"))
    calibration.driver_rectified = {projected_camera(fields.matrix<3, 4>("P1")),
                                    projected_camera(fields.matrix<3, 4>("P2"))};
  return calibration;
}

Json opencv_json(const StereoCalibration& calibration) {
  Json result{{"format_version", calibration_version},
              {"image_width", calibration.size.width},
              {"image_height", calibration.size.height},
              {"distortion_model", distortion_model_of(calibration.left.raw)}};
  for (const auto& [key, matrix] : opencv_matrices(calibration))
    result[key] = std::vector<double>(matrix.begin<double>(), matrix.end<double>());
  return result;
}

}  // namespace floret::stereo

namespace floret {

void StereoCalibration::save(const fs::path& file) const {
  const std::string extension = formats::extension_of(file);
  cv::FileStorage storage(extension == ".xml" || extension == ".json" ? extension : ".yaml",
                          cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
  storage << "format_version" << stereo::calibration_version << "image_width" << size.width << "image_height"
          << size.height;
  storage.write("distortion_model", stereo::distortion_model_of(left.raw));
  for (const auto& [key, matrix] : stereo::opencv_matrices(*this)) storage << key << matrix;
  CalibrationSigma stated = sigma;
  for (const auto& [key, value] : stereo::sigma_keys(stated)) storage << key << *value;
  write_file(file, storage.releaseAndGetString());
}

}  // namespace floret
