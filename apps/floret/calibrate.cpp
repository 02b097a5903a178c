#include "apps/floret/commands.hpp"
#include "apps/floret/number_pair.hpp"
#include "apps/floret/positioning.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "image/image.hpp"
#include "stereo/chessboard.hpp"
#include "stereo/hand_eye.hpp"
#include "stereo/rig_file.hpp"

namespace floret::cli {
namespace {

/// A calibration takes a long time to measure again, so none is replaced.
fs::path new_calibration_file(const Arguments& arguments) {
  fs::path file = arguments.text("out");
  if (fs::exists(file)) reject("{} already exists; choose another name or remove it", file.string());
  return file;
}

std::vector<fs::path> board_images(const std::vector<std::string>& names) {
  if (names.size() == 1 && fs::is_directory(names[0])) return image::list_images(names[0]);
  return {names.begin(), names.end()};
}

int run_calibrate_stereo(const Arguments& arguments) {
  const fs::path out = new_calibration_file(arguments);
  const auto left = board_images(arguments.positional);
  const auto right = board_images(arguments.all("right"));
  const stereo::ChessboardSummary summary =
      stereo::calibrate_stereo(left, right, {size_option(arguments, "board"), arguments.number("square-mm")});
  const StereoCalibration& calibration = summary.calibration;
  calibration.save(out);

  Json result{{"rms_px", summary.rms_px},
              {"baseline_mm", calibration.baseline_mm},
              {"left_fx_px", calibration.left.raw.matrix(0, 0)},
              {"sigma_disparity_px", calibration.sigma.disparity_px},
              {"sigma_baseline", calibration.sigma.baseline},
              {"sigma_focal", calibration.sigma.focal}};
  std::vector<std::vector<std::string>> rows{{"left", "right", "RMS px"}};
  for (std::size_t i = 0; i < left.size(); ++i) {
    const std::optional<double> rms_px = summary.pair_rms_px[i];
    if (!rms_px)
      log_warning(
          printable(fmt::format("left out {} and {}: no whole board in both", left[i].string(), right[i].string())));
    result["pairs"].push_back(
        {{"left", left[i].string()}, {"right", right[i].string()}, {"rms_px", rms_px ? Json(*rms_px) : Json()}});
    rows.push_back({left[i].filename(), right[i].filename(), rms_px ? fmt::format("{:.3f}", *rms_px) : "-"});
  }
  const std::string figures = fmt::format(
      "RMS {:.3f} px, baseline {:.2f} mm, left fx {:.1f} px\nσ: disparity {:.2f} px, baseline {:.2f}%, focal length "
      "{:.2f}%\n",
      summary.rms_px, calibration.baseline_mm, calibration.left.raw.matrix(0, 0), calibration.sigma.disparity_px,
      100 * calibration.sigma.baseline, 100 * calibration.sigma.focal);
  print_result(arguments, result, format_table(rows, 2) + figures);
  return 0;
}

int run_calibrate_hand_eye(const Arguments& arguments) {
  if (arguments.positional.size() != 1 || !arguments.has("rig"))
    reject("calibrate hand-eye needs one PAIRS file, and --rig for the camera, the rail and the reach");
  const fs::path out = new_calibration_file(arguments);
  Rig rig = make_rig(arguments);
  const auto pairs = stereo::parse_point_pairs(read_text(arguments.positional[0]), arguments.positional[0]);
  const stereo::HandEyeSummary summary = stereo::calibrate_hand_eye(rig, pairs);
  rig.arm = summary.arm;
  rig.save(out);

  Json result{{"rms_mm", summary.rms_mm}, {"arm", stereo::rig_settings(rig).values()["arm"]}};
  std::vector<std::vector<std::string>> rows{{"pair", "residual x", "y", "z mm"}};
  for (const cv::Vec3d& residual_mm : summary.residuals_mm) {
    result["residuals_mm"].push_back(stereo::to_json(residual_mm));
    rows.push_back({std::to_string(rows.size())});
    append_point(rows.back(), residual_mm, 2);
  }
  const bool mirrored = cv::determinant(rig.arm.arm_from_camera) < 0;
  print_result(arguments, result,
               format_table(rows) + fmt::format("RMS {:.2f} mm; the arm's axes are {}-handed\n", summary.rms_mm,
                                                mirrored ? "left" : "right"));
  return 0;
}

}  // namespace

Command calibrate_stereo_command() {
  return {"calibrate stereo",
          "calibrate a stereo camera from pictures of a chessboard",
          "LEFT...",
          {{"right", "RIGHT...", "the right images, in the order of the left ones", true},
           {"board", "WxH", "its inner corners, such as 9x6"},
           {"square-mm", "X", "the side of a square"},
           {"out", "FILE", "a new OpenCV calibration file: .yaml, .xml or .json"}},
          run_calibrate_stereo};
}

Command calibrate_hand_eye_command() {
  return {"calibrate hand-eye", "fit the camera-to-arm transform and the rail's axis to measured points", "PAIRS.csv",
          with_rig_options({{"out", "FILE", "a new rig file: the given rig with the fitted values"}}),
          run_calibrate_hand_eye};
}

}  // namespace floret::cli
