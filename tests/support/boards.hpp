#pragma once

#include <fmt/format.h>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "core/random.hpp"
#include "image/image.hpp"
#include "support/files.hpp"

namespace floret::test {

/// Renders ten stereo pairs of a chessboard with 6×6 inner corners and 20 mm squares, at any roll. The eyes are 50 mm
/// apart, with a focal length of 500 px. Returns the left files and the right ones.
inline std::array<std::vector<fs::path>, 2> write_board_pairs(const floret::TemporaryFolder& folder) {
  constexpr int corners = 6;
  constexpr int cell_px = 40;
  cv::Mat1b board((corners + 3) * cell_px, (corners + 3) * cell_px, 230);
  for (int row = 0; row <= corners; ++row)
    for (int column = row % 2; column <= corners; column += 2)
      board(cv::Rect((column + 1) * cell_px, (row + 1) * cell_px, cell_px, cell_px)) = 25;
  cv::GaussianBlur(board, board, {}, 1);
  const double middle_mm = (board.cols - 1) / 4.0;
  const cv::Matx33d mm_from_px{0.5, 0, -middle_mm, 0, 0.5, -middle_mm, 0, 0, 1};
  std::array<std::vector<fs::path>, 2> files;
  Random random{4};
  for (int pair = 0; pair < 10; ++pair) {
    cv::Matx33d pose;
    cv::Rodrigues(cv::Vec3d{random.uniform(-0.5, 0.5), random.uniform(-0.5, 0.5), pair * CV_PI / 4}, pose);
    const cv::Vec3d place_mm{random.uniform(0, 50), random.uniform(-30, 30), random.uniform(380, 450)};
    for (const int eye : {0, 1}) {
      // The eyes are rolled apart, so that a board near a diagonal is read from another corner in each.
      cv::Matx33d roll;
      cv::Rodrigues(cv::Vec3d{0, 0, eye == 0 ? -0.05 : 0.05}, roll);
      const cv::Matx33d camera_from_mm{pose(0, 0), pose(0, 1), place_mm[0] - 50 * eye,
                                       pose(1, 0), pose(1, 1), place_mm[1],
                                       pose(2, 0), pose(2, 1), place_mm[2]};
      cv::Mat image;
      cv::warpPerspective(board, image,
                          cv::Matx33d{500, 0, 240, 0, 500, 180, 0, 0, 1} * roll * camera_from_mm * mm_from_px,
                          {480, 360}, cv::INTER_LINEAR, cv::BORDER_CONSTANT, 128);
      image::write_image(files.at(eye).emplace_back(folder / fmt::format("{}-{}.png", eye, pair)), image);
    }
  }
  return files;
}

}  // namespace floret::test
