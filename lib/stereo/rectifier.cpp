#include "stereo/rectifier.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>

#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

constexpr unsigned fixed_bits = 12;
constexpr int fixed_one = 1U << fixed_bits;

/// The green of a BGR image, at places in fixed point. One beyond the edge reads the nearest pixels.
class GreenPlane {
 public:
  explicit GreenPlane(const cv::Mat& bgr)
      : first_(bgr.data + 1), stride_(bgr.step[0]), last_(bgr.cols - 2, bgr.rows - 2) {}

  /// Asks for all of an area's memory at once, which is otherwise waited for row by row.
  void prefetch(cv::Point corner, cv::Point opposite) const {
    constexpr int cache_line = 64;
    const std::ptrdiff_t length = at({opposite.x, corner.y}) - at(corner) + cache_line;
    for (const uchar* row = at(corner); row <= at({corner.x, opposite.y}) + stride_; row += stride_)
      for (int i = 0; i < length; i += cache_line) __builtin_prefetch(row + i);
  }

  float interpolated(cv::Point place) const {
    constexpr int steps = 256;
    const uchar* green = at(place);
    const int across = static_cast<unsigned>(place.x) % fixed_one / (fixed_one / steps);
    const int down = static_cast<unsigned>(place.y) % fixed_one / (fixed_one / steps);
    const int above = green[0] * steps + (green[3] - green[0]) * across;
    const int below = green[stride_] * steps + (green[stride_ + 3] - green[stride_]) * across;
    return static_cast<float>(above * steps + (below - above) * down) * (1.F / (steps * steps));
  }

  /// Of a pixel and the three after it.
  float block_mean(cv::Point place) const {
    const uchar* green = at(place);
    return static_cast<float>(green[0] + green[3] + green[stride_] + green[stride_ + 3]) / 4;
  }

 private:
  const uchar* at(cv::Point place) const {
    return first_ + std::clamp(place.y >> fixed_bits, 0, last_.y) * stride_ +
           3 * std::clamp(place.x >> fixed_bits, 0, last_.x);
  }

  const uchar* first_;
  std::ptrdiff_t stride_;
  cv::Point last_;
};

}  // namespace

Rectifier::Rectifier(Eye eye, cv::Size size) : eye_(std::move(eye)) {
  const RawCamera& raw = eye_.raw;
  const cv::Matx33d rectified = camera_matrix(eye_.rectified);
  if (raw.fisheye)
    cv::fisheye::initUndistortRectifyMap(raw.matrix, raw.distortion, eye_.rectified_from_raw, rectified, size, CV_16SC2,
                                         whole_pixels_, fractions_);
  else
    cv::initUndistortRectifyMap(raw.matrix, raw.distortion, eye_.rectified_from_raw, rectified, size, CV_16SC2,
                                whole_pixels_, fractions_);
  is_identity_ = is_rectified_already(eye_);
}

cv::Mat Rectifier::read(const cv::Mat& raw, const cv::Rect& part) const {
  if (is_identity_) return padded_crop(raw, part);
  const cv::Rect inside = part & cv::Rect({}, whole_pixels_.size());
  cv::Mat result(part.size(), raw.type());
  if (inside != part) result = cv::Scalar::all(0);
  if (!inside.empty())
    cv::remap(raw, result(inside - part.tl()), whole_pixels_(inside), fractions_(inside), cv::INTER_LINEAR);
  return result;
}

cv::Point Rectifier::raw_place(cv::Point rectified) const {
  constexpr int steps = cv::INTER_TAB_SIZE;
  const auto whole = whole_pixels_.at<cv::Vec2s>(rectified);
  const int fraction = fractions_.at<ushort>(rectified);
  return cv::Point{whole[0] * steps + fraction % steps, whole[1] * steps + fraction / steps} * (fixed_one / steps);
}

// Over a few pixels a lens is as good as linear, and its table would take longer to fetch than the pixels do.
void Rectifier::read_green(const cv::Mat& raw, const cv::Rect& part, float* values) const {
  const cv::Point last = part.br() - cv::Point{1, 1};
  const std::array corners{raw_place(part.tl()), raw_place({last.x, part.y}), raw_place({part.x, last.y}),
                           raw_place(last)};
  const GreenPlane green(raw);
  green.prefetch(corners[0], corners[3]);
  for (int y = 0; y < part.height; ++y) {
    cv::Point place = corners[0] + (corners[2] - corners[0]) * y / (part.height - 1);
    const cv::Point step = (corners[1] + (corners[3] - corners[1]) * y / (part.height - 1) - place) / (part.width - 1);
    for (int x = 0; x < part.width; ++x) {
      *values++ = green.interpolated(place);
      place += step;
    }
  }
}

void Rectifier::read_green_halved(const cv::Mat& raw, cv::Point corner, cv::Mat1f& values) const {
  constexpr int run = 32;  // values, over which a row bends by well under a pixel
  const GreenPlane green(raw);
  const int last_row = values.rows - 1;
  for (int first = 0; first < values.cols; first += run) {
    const int last = std::min(first + run, values.cols) - 1;
    const auto place_of = [&](int x, int y) { return raw_place(corner + 2 * cv::Point{x, y}); };
    const std::array corners{place_of(first, 0), place_of(last, 0), place_of(first, last_row),
                             place_of(last, last_row)};
    green.prefetch(corners[0], corners[3]);
    const cv::Point step = (corners[1] - corners[0] + corners[3] - corners[2]) / (2 * std::max(1, last - first));
    const cv::Point down = (corners[2] - corners[0]) / last_row;
    for (int y = 0; y <= last_row; ++y) {
      cv::Point place = corners[0] + y * down + cv::Point{fixed_one / 2, fixed_one / 2};
      float* row = values[y];
      for (int x = first; x <= last; ++x) {
        row[x] = green.block_mean(place);
        place += step;
      }
    }
  }
}

bool Rectifier::shows_all(const cv::Rect& part) const {
  const cv::Point last = part.br() - cv::Point{1, 1};
  return shows(part.tl()) && shows(last) && shows(cv::Point{part.x, last.y}) && shows(cv::Point{last.x, part.y});
}

bool Rectifier::shows(const cv::Point2f& rectified) const {
  const cv::Rect image({}, whole_pixels_.size());
  if (!(rectified.x > -0.5F && rectified.y > -0.5F && rectified.x < image.width - 0.5F &&
        rectified.y < image.height - 0.5F))
    return false;
  const auto raw = whole_pixels_.at<cv::Vec2s>(cv::Point(rectified));
  return image.contains(cv::Point(raw[0], raw[1]));
}

cv::Point2f Rectifier::rectified_pixel(const cv::Point2f& raw) const {
  if (is_identity_) return raw;
  std::vector<cv::Point2f> points{raw};
  const cv::Matx33d rectified = camera_matrix(eye_.rectified);
  if (eye_.raw.fisheye)
    cv::fisheye::undistortPoints(points, points, eye_.raw.matrix, eye_.raw.distortion, eye_.rectified_from_raw,
                                 rectified);
  else
    cv::undistortPoints(points, points, eye_.raw.matrix, eye_.raw.distortion, eye_.rectified_from_raw, rectified,
                        {cv::TermCriteria::COUNT + cv::TermCriteria::EPS, 100, 1e-4});
  return points[0];
}

cv::Mat padded_crop(const cv::Mat& image, const cv::Rect& part) {
  const cv::Rect inside = part & cv::Rect({}, image.size());
  if (inside == part) return image(part);
  cv::Mat result = cv::Mat::zeros(part.size(), image.type());
  if (!inside.empty()) image(inside).copyTo(result(inside - part.tl()));
  return result;
}

}  // namespace floret::stereo
