#include <fmt/ranges.h>
#include <opencv2/calib3d.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "stereo/calibration_formats.hpp"
#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

struct ZedMode {
  const char* name;
  cv::Size eye;
};

/// The modes are crops and binnings, so one's intrinsics say nothing of another's.
const std::array<ZedMode, 6> zed_modes{{{"2K", {2208, 1242}},
                                        {"FHD1200", {1920, 1200}},
                                        {"FHD", {1920, 1080}},
                                        {"HD", {1280, 720}},
                                        {"SVGA", {960, 600}},
                                        {"VGA", {672, 376}}}};

std::string zed_mode(const CalibrationFields& fields, std::optional<cv::Size> size) {
  std::vector<std::string> sizes;
  for (const auto& [name, eye] : zed_modes) {
    if (size == eye) return name;
    sizes.push_back(fmt::format("{}x{}", eye.width, eye.height));
  }
  reject("{}: a ZED's eye is one of {}, but {}", fields.origin(), fmt::join(sizes, ", "),
         size ? fmt::format("the image is {}x{}", size->width, size->height)
              : "no image_width and image_height are given");
}

RawCamera zed_eye(const CalibrationFields& fields, const std::string& side, const std::string& mode) {
  const std::string lens = side + "_CAM_" + mode + ".";
  const auto at = [&](const char* key) { return fields.number(lens + key); };
  RawCamera camera{camera_matrix({at("fx"), at("fy"), at("cx"), at("cy")})};

  // Where a file has a section for all modes, the mode's own five coefficients are a poor fit to the same lens.
  const std::string shared = side + "_DISTO.";
  const std::string section = fields.number(shared + "k1", 0) != 0 ? shared : lens;
  const auto coefficient = [&](const char* key) { return fields.number(section + key, 0); };
  const auto any_of = [&](std::initializer_list<const char*> keys) {
    return std::ranges::any_of(keys, [&](const char* key) { return coefficient(key) != 0; });
  };
  camera.distortion = {fields.number(section + "k1"), fields.number(section + "k2")};
  camera.fisheye = any_of({"k4"}) && !any_of({"p1", "p2", "k5", "k6"});
  std::vector<const char*> rest{"p1", "p2", "k3"};
  if (camera.fisheye)
    rest = {"k3", "k4"};
  else if (any_of({"k4", "k5", "k6"}))
    rest = {"p1", "p2", "k3", "k4", "k5", "k6"};
  for (const char* key : rest) camera.distortion.push_back(coefficient(key));
  return camera;
}

/// The vendor's rectified images are the largest that have no empty pixel, with one principal point for both eyes.
std::optional<std::array<RectifiedCamera, 2>> zed_rectified(const StereoCalibration& raw, const cv::Matx33d& rotation,
                                                            const cv::Vec3d& translation_mm) {
  if (raw.left.raw.fisheye || raw.right.raw.fisheye) return std::nullopt;
  std::array<cv::Matx34d, 2> projections;
  std::array<cv::Mat, 3> unused;
  cv::stereoRectify(raw.left.raw.matrix, raw.left.raw.distortion, raw.right.raw.matrix, raw.right.raw.distortion,
                    raw.size, rotation, translation_mm, unused[0], unused[1], projections[0], projections[1], unused[2],
                    cv::CALIB_ZERO_DISPARITY, 0);
  return std::array{projected_camera(projections[0]), projected_camera(projections[1])};
}

}  // namespace

bool is_zed_file(const CalibrationFields& fields) {
  return fields.has("STEREO.Baseline") || std::ranges::any_of(zed_modes, [&](const ZedMode& mode) {
           return fields.has(fmt::format("LEFT_CAM_{}.fx", mode.name));
         });
}

StereoCalibration read_zed(const CalibrationFields& fields, std::optional<cv::Size> size) {
  const std::string mode = zed_mode(fields, size);
  const auto angle = [&](const char* key) { return fields.number(fmt::format("STEREO.{}_{}", key, mode)); };
  const auto shift_mm = [&](const std::string& key) { return fields.number(key + "_" + mode, fields.number(key, 0)); };
  const RawCamera left = zed_eye(fields, "LEFT", mode);
  const RawCamera right = zed_eye(fields, "RIGHT", mode);
  const cv::Vec3d translation_mm{-fields.number("STEREO.Baseline"), shift_mm("STEREO.TY"), shift_mm("STEREO.TZ")};
  cv::Matx33d rotation;
  cv::Rodrigues(cv::Vec3d{angle("RX"), angle("CV"), angle("RZ")}, rotation);
  StereoCalibration calibration = with_origin(fields.origin(), [&] {
    return StereoCalibration::from_extrinsics(*size, left, right, rotation, translation_mm);
  });
  calibration.driver_rectified = zed_rectified(calibration, rotation, translation_mm);
  return calibration;
}

}  // namespace floret::stereo
