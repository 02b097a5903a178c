#include "stereo/chessboard.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "image/image.hpp"
#include "stereo/board_fit.hpp"

namespace floret::stereo {
namespace {

// Inner corners along a side. OpenCV finds no smaller board, and a larger number is a size in millimetres.
constexpr int least_corners = 3;
constexpr int most_corners = 100;
/// A smaller square was given in metres.
constexpr double least_square_mm = 0.5;

// Refining a corner: half of the window's side, and when to stop.
constexpr int least_half_window_px = 2;
constexpr int most_half_window_px = 15;
constexpr int most_corner_steps = 50;
constexpr double corner_precision_px = 1e-3;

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
  const int half = std::clamp(static_cast<int>(spacing_px / 3), least_half_window_px, most_half_window_px);
  cv::cornerSubPix(grey, corners, {half, half}, {-1, -1},
                   {cv::TermCriteria::COUNT + cv::TermCriteria::EPS, most_corner_steps, corner_precision_px});
  return corners;
}

/// OpenCV may start at any corner of a board, and on a square one go along either side. Of those orders of `corners`,
/// this is the one whose rows and columns run most as those of `model` do.
Corners ordered_as(const Corners& model, const Corners& corners, cv::Size pattern) {
  const auto sides_of = [&](const Corners& grid) {
    return cv::Vec4f{grid[pattern.width - 1].x - grid[0].x, grid[pattern.width - 1].y - grid[0].y,
                     grid.back().x - grid[pattern.width - 1].x, grid.back().y - grid[pattern.width - 1].y};
  };
  std::vector<Corners> orders{corners};
  const cv::Mat grid = cv::Mat(corners).reshape(2, pattern.height);
  for (const int turn : {cv::ROTATE_180, cv::ROTATE_90_CLOCKWISE, cv::ROTATE_90_COUNTERCLOCKWISE}) {
    cv::Mat turned;
    cv::rotate(grid, turned, turn);
    if (turned.size() == pattern) orders.emplace_back(turned.begin<cv::Point2f>(), turned.end<cv::Point2f>());
  }
  return std::ranges::max(orders, {}, [&](const Corners& order) { return sides_of(order).dot(sides_of(model)); });
}

}  // namespace

ChessboardSummary calibrate_stereo(const std::vector<fs::path>& left, const std::vector<fs::path>& right,
                                   const Chessboard& board) {
  const cv::Size pattern = board.inner_corners;
  if (left.size() != right.size() || left.empty())
    reject("there are {} left images and {} right ones; they must be pairs", left.size(), right.size());
  if (std::min(pattern.width, pattern.height) < least_corners || std::max(pattern.width, pattern.height) > most_corners)
    reject("the board has {}x{} inner corners; each side must have 3 to 100", pattern.width, pattern.height);
  if (!(board.square_mm >= least_square_mm))
    reject("the squares are {} mm; give their side in millimetres", board.square_mm);

  const cv::Size size = image::read_image(left[0]).size();
  std::vector<Corners> found(2 * left.size());
  parallel_for(found.size(), [&](std::size_t i) {
    const fs::path& file = (i % 2 == 0 ? left : right)[i / 2];
    const cv::Mat image = image::read_image(file);
    if (image.size() != size)
      reject("{} is {}x{}, but {} is {}x{}", file.string(), image.cols, image.rows, left[0].string(), size.width,
             size.height);
    found[i] = find_corners(image, pattern);
  });
  BoardViews views{size};
  std::vector<std::size_t> used;
  for (std::size_t pair = 0; pair < left.size(); ++pair) {
    const Corners& one = found[2 * pair];
    const Corners& other = found[2 * pair + 1];
    if (one.empty() || other.empty()) continue;
    views.pixels[0].push_back(one);
    views.pixels[1].push_back(ordered_as(one, other, pattern));
    used.push_back(pair);
  }
  if (used.size() < 3)
    reject(
        "a board of {}x{} inner corners is in both images of {} of the {} pairs; at least 3 are needed. A board of "
        "10x7 squares has 9x6 inner corners",
        pattern.width, pattern.height, used.size(), left.size());

  for (int i = 0; i < pattern.area(); ++i)
    views.points_mm.push_back(cv::Point3f(cv::Point3i(i % pattern.width, i / pattern.width, 0)) * board.square_mm);
  const BoardFit fit = fit_board_views(views);
  ChessboardSummary summary{fit.calibration, fit.rms_px};
  summary.pair_rms_px.resize(left.size());
  for (std::size_t i = 0; i < used.size(); ++i) summary.pair_rms_px[used[i]] = fit.pair_rms_px[i];
  if (!(summary.rms_px < most_board_rms_px)) {
    const auto worst = std::ranges::max_element(summary.pair_rms_px) - summary.pair_rms_px.begin();
    reject("the corners fit only to {:.1f} px, worst in {} and {}; are the images paired in order?", summary.rms_px,
           left[worst].string(), right[worst].string());
  }
  return summary;
}

}  // namespace floret::stereo
