#include "stereo/calibration_files.hpp"

#include <opencv2/calib3d.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "data/paths.hpp"
#include "data/tokens.hpp"
#include "stereo/geometry.hpp"

namespace floret {
namespace {

constexpr int calibration_version = 1;

bool is_zed(const CalibrationFields& fields) {
  return std::ranges::any_of(std::array{"STEREO.Baseline", "LEFT_CAM_HD.fx", "LEFT_CAM_2K.fx"},
                             [&](const char* key) { return fields.has(key); });
}

bool is_ros(const CalibrationFields& fields) { return fields.has("camera_matrix") || fields.has("projection_matrix"); }

std::string zed_mode(const CalibrationFields& fields, std::optional<cv::Size> size) {
  const std::map<std::string, cv::Size> modes{
      {"2K", {2208, 1242}}, {"FHD", {1920, 1080}}, {"HD", {1280, 720}}, {"VGA", {672, 376}}};
  for (const auto& [name, mode_size] : modes)
    if (size == mode_size) return name;
  reject("{}: a ZED's eye is 2208x1242, 1920x1080, 1280x720 or 672x376, but {}", fields.origin(),
         size ? fmt::format("the image is {}x{}", size->width, size->height)
              : "no image_width and image_height are given");
}

RawCamera zed_eye(const CalibrationFields& fields, const std::string& side, const std::string& mode) {
  const std::string lens = side + "_CAM_" + mode + ".", rational = side + "_DISTO.";
  const auto at = [&](const char* key) { return fields.number(lens + key); };
  RawCamera camera{camera_matrix({at("fx"), at("fy"), at("cx"), at("cy")})};
  // Where a file has the rational model, its five coefficients are a poor fit to the same lens.
  if (fields.has(rational + "k1") && fields.number(rational + "k1") != 0) {
    for (const char* key : {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"})
      camera.distortion.push_back(fields.number(rational + key));
    return camera;
  }
  camera.distortion = {at("k1"), at("k2")};
  for (const char* key : {"p1", "p2", "k3"}) camera.distortion.push_back(fields.number(lens + key, 0));
  return camera;
}

StereoCalibration read_zed(const CalibrationFields& fields, std::optional<cv::Size> size) {
  const std::string mode = zed_mode(fields, size);
  const auto angle = [&](const char* key) { return fields.number(fmt::format("STEREO.{}_{}", key, mode)); };
  const auto shift_mm = [&](const std::string& key) { return fields.number(key + "_" + mode, fields.number(key, 0)); };
  const RawCamera left = zed_eye(fields, "LEFT", mode), right = zed_eye(fields, "RIGHT", mode);
  const cv::Vec3d translation_mm{-fields.number("STEREO.Baseline"), shift_mm("STEREO.TY"), shift_mm("STEREO.TZ")};
  cv::Matx33d rotation;
  cv::Rodrigues(cv::Vec3d{angle("RX"), angle("CV"), angle("RZ")}, rotation);
  return naming(fields.origin(),
                [&] { return StereoCalibration::from_extrinsics(*size, left, right, rotation, translation_mm); });
}

RawCamera raw_camera(const CalibrationFields& fields, const char* matrix, const char* distortion) {
  const std::string model = ascii_lower(fields.text("distortion_model", "plumb_bob"));
  if (model != "plumb_bob" && model != "rational_polynomial" && model != "equidistant")
    reject("{}: distortion_model is '{}'; it must be plumb_bob, rational_polynomial or equidistant", fields.origin(),
           printable(model));
  return {fields.matrix<3, 3>(matrix), fields.numbers(distortion), model == "equidistant"};
}

Eye projected_eye(const RawCamera& raw, const cv::Matx33d& rotation, const cv::Matx34d& projection) {
  return {raw, rotation, {projection(0, 0), projection(1, 1), projection(0, 2), projection(1, 2)}};
}

StereoCalibration read_ros(const std::vector<CalibrationFields>& files) {
  if (files.size() != 2) reject("{}: a ROS calibration is two files, one for each eye", files[0].origin());
  std::array<Eye, 2> eyes;
  std::array<double, 2> x_mm{};
  for (const int i : {0, 1}) {
    const cv::Matx34d projection = files[i].matrix<3, 4>("projection_matrix");
    eyes.at(i) = projected_eye(raw_camera(files[i], "camera_matrix", "distortion_coefficients"),
                               files[i].matrix<3, 3>("rectification_matrix"), projection);
    x_mm.at(i) = -1000 * projection(0, 3) / projection(0, 0);
    if (!stated_size(files[i])) reject("{}: the key image_width is missing", files[i].origin());
  }
  const std::string both = files[0].origin() + " and " + files[1].origin();
  if (stated_size(files[0]) != stated_size(files[1])) reject("{} give different image sizes", both);
  if (x_mm[0] == x_mm[1]) reject("{} give no baseline; it is in the right eye's projection_matrix[0][3]", both);
  if (std::min(x_mm[0], x_mm[1]) < 0) reject("{}: the eyes are swapped: projection_matrix[0][3] is positive", both);
  const int right = x_mm[1] > x_mm[0] ? 1 : 0;
  const StereoCalibration result{*stated_size(files[0]), eyes.at(1 - right), eyes.at(right),
                                 std::abs(x_mm[1] - x_mm[0])};
  naming(both, [&] { result.check(); });
  return result;
}

/// OpenCV's T is in whatever unit the board's squares were given in.
cv::Vec3d opencv_translation_mm(const CalibrationFields& fields) {
  const cv::Vec3d translation(fields.matrix<3, 1>("T").val);
  const double length = cv::norm(translation);
  if (length >= 15 || fields.has("format_version")) return translation;
  if (length < 0.015 || length > 0.6)
    reject("{}: T is {:.3g} long, so its unit is unclear; give it in millimetres", fields.origin(), length);
  log_warning(fmt::format("{}: T is {:.3g} long; reading it as metres", fields.origin(), length));
  return 1000 * translation;
}

/// The size of a file that states none is the image's, provided that the principal point lies near its middle.
cv::Size opencv_size(const CalibrationFields& fields, const cv::Matx33d& matrix, std::optional<cv::Size> image_size) {
  if (const auto size = stated_size(fields)) return *size;
  if (!image_size) reject("{}: the keys image_width and image_height are missing", fields.origin());
  if (std::abs(matrix(0, 2) / image_size->width - 0.5) > 0.12 ||
      std::abs(matrix(1, 2) / image_size->height - 0.5) > 0.12)
    reject(
        "{}: the principal point ({:.0f}, {:.0f}) is far from the middle of a {}x{} image; if that size is the "
        "calibration's, add image_width and image_height to the file",
        fields.origin(), matrix(0, 2), matrix(1, 2), image_size->width, image_size->height);
  return *image_size;
}

StereoCalibration read_opencv(const CalibrationFields& fields, std::optional<cv::Size> image_size) {
  if (fields.number("format_version", calibration_version) != calibration_version)
    reject("{}: format_version is {}; this floret reads {}", fields.origin(), fields.number("format_version"),
           calibration_version);
  const RawCamera left = raw_camera(fields, "M1", "D1"), right = raw_camera(fields, "M2", "D2");
  const cv::Size size = opencv_size(fields, left.matrix, image_size);
  const cv::Matx33d rotation = fields.matrix<3, 3>("R");
  const cv::Vec3d translation_mm = opencv_translation_mm(fields);
  return naming(fields.origin(),
                [&] { return StereoCalibration::from_extrinsics(size, left, right, rotation, translation_mm); });
}

std::vector<std::pair<std::string, cv::Mat>> opencv_matrices(const StereoCalibration& calibration) {
  const Eye &left = calibration.left, &right = calibration.right;
  const auto row = [](const std::vector<double>& values) {
    return values.empty() ? cv::Mat(cv::Mat::zeros(1, 5, CV_64F)) : cv::Mat(values, true).reshape(1, 1);
  };
  return {{"M1", cv::Mat(left.raw.matrix)},
          {"D1", row(left.raw.distortion)},
          {"M2", cv::Mat(right.raw.matrix)},
          {"D2", row(right.raw.distortion)},
          {"R", cv::Mat(right.rectified_from_raw.t() * left.rectified_from_raw)},
          {"T", cv::Mat(right.rectified_from_raw.t() * cv::Vec3d{-calibration.baseline_mm, 0, 0})}};
}

}  // namespace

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

StereoCalibration read_calibration(std::vector<CalibrationFields> files, std::optional<cv::Size> image_size) {
  if (files.empty()) reject("no calibration file is given");
  if (std::ranges::any_of(files, is_ros)) return read_ros(files);
  for (std::size_t i = 1; i < files.size(); ++i) files[0].merge(files[i]);
  return is_zed(files[0]) ? read_zed(files[0], image_size) : read_opencv(files[0], image_size);
}

StereoCalibration StereoCalibration::parse(const std::vector<CalibrationText>& files,
                                           std::optional<cv::Size> image_size) {
  return read_calibration(std::vector<CalibrationFields>(files.begin(), files.end()), image_size);
}

StereoCalibration StereoCalibration::load(const std::vector<fs::path>& files, std::optional<cv::Size> image_size) {
  std::vector<CalibrationText> texts;
  texts.reserve(files.size());
  for (const fs::path& file : files) texts.push_back({file.string(), read_text(file, limits::calibration_bytes)});
  return parse(texts, image_size);
}

Json calibration_json(const StereoCalibration& calibration) {
  Json result{{"format_version", calibration_version},
              {"image_width", calibration.size.width},
              {"image_height", calibration.size.height}};
  if (calibration.left.raw.fisheye) result["distortion_model"] = "equidistant";
  for (const auto& [key, matrix] : opencv_matrices(calibration))
    result[key] = std::vector<double>(matrix.begin<double>(), matrix.end<double>());
  return result;
}

void StereoCalibration::save(const fs::path& file) const {
  const std::string extension = extension_of(file);
  cv::FileStorage storage(extension == ".xml" || extension == ".json" ? extension : ".yaml",
                          cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
  storage << "format_version" << calibration_version << "image_width" << size.width << "image_height" << size.height;
  if (left.raw.fisheye) storage.write("distortion_model", "equidistant");
  for (const auto& [key, matrix] : opencv_matrices(*this)) storage << key << matrix;
  write_file(file, storage.releaseAndGetString());
}

}  // namespace floret
