#include "stereo/rectifier.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "stereo/geometry.hpp"

namespace floret {

Rectifier::Rectifier(Eye eye, cv::Size size) : eye_(std::move(eye)) {
  const RawCamera& raw = eye_.raw;
  const cv::Matx33d rectified = camera_matrix(eye_.rectified);
  if (raw.fisheye)
    cv::fisheye::initUndistortRectifyMap(raw.matrix, raw.distortion, eye_.rectified_from_raw, rectified, size, CV_16SC2,
                                         whole_pixels_, fractions_);
  else
    cv::initUndistortRectifyMap(raw.matrix, raw.distortion, eye_.rectified_from_raw, rectified, size, CV_16SC2,
                                whole_pixels_, fractions_);
  is_identity_ = !raw.fisheye && std::ranges::all_of(raw.distortion, [](double k) { return k == 0; }) &&
                 cv::norm(rectified * eye_.rectified_from_raw - raw.matrix) < 0.01;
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

}  // namespace floret
