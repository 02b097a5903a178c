#pragma once

#include <floret/locator.hpp>

#include <opencv2/imgproc.hpp>

#include <vector>

namespace floret::test {

/// f = 500 px and a baseline of 100 mm, so a disparity of d is 50000 / d mm away.
inline Rig plain_rig() {
  const RawCamera camera{{500, 0, 239.5, 0, 500, 119.5, 0, 0, 1}};
  return {StereoCalibration::from_extrinsics({480, 240}, camera, camera, cv::Matx33d::eye(), {-100, 0, 0})};
}

/// A flat, textured cut-out. These scenes share no code with the synthetic field.
struct Layer {
  double disparity_px;
  cv::Scalar bgr;
  cv::Mat1f mask = cv::Mat1f(240, 480, 1.F);
  double contrast = 1;
};

inline cv::Mat1f disc_mask(cv::Point centre, int radius) {
  cv::Mat1f mask(240, 480, 0.F);
  cv::circle(mask, centre, radius, 1, cv::FILLED);
  return mask;
}

inline Detection disc_box(cv::Point2f centre, float radius, int class_id = 0) {
  return {{centre.x - radius, centre.y - radius, centre.x + radius + 1, centre.y + radius + 1}, 1, class_id};
}

/// Paints the layers from back to front. The right eye is darker, and `row_error_px` lower.
inline StereoFrame layered_frame(const Locator& locator, const std::vector<Layer>& layers, int seed = 1,
                                 double row_error_px = 0) {
  cv::RNG random(seed);
  std::vector<cv::Mat> eyes{cv::Mat::zeros(240, 480, CV_32FC3), cv::Mat::zeros(240, 480, CV_32FC3)};
  for (const Layer& layer : layers) {
    cv::Mat grain(240, 480, CV_32F);
    cv::Mat texture;
    random.fill(grain, cv::RNG::NORMAL, 1, 0.8 * layer.contrast);
    cv::GaussianBlur(grain, grain, {}, 1.2);
    cv::merge(std::vector<cv::Mat>{grain * layer.bgr[0], grain * layer.bgr[1], grain * layer.bgr[2]}, texture);
    for (const int eye : {0, 1}) {
      const auto shifted = [&](const cv::Mat& image, int method) {
        cv::Mat result;
        cv::warpAffine(image, result, cv::Matx23d{1, 0, -eye * layer.disparity_px, 0, 1, eye * row_error_px},
                       image.size(), method, cv::BORDER_REFLECT);
        return result;
      };
      const cv::Mat cover = shifted(layer.mask, cv::INTER_LINEAR);
      cv::blendLinear(shifted(texture, cv::INTER_LANCZOS4), eyes[eye], cover, cv::Mat(1 - cover), eyes[eye]);
    }
  }
  for (const int eye : {0, 1}) {
    cv::Mat noise(240, 480, CV_32FC3);
    random.fill(noise.reshape(1), cv::RNG::NORMAL, 0, 0.7);
    cv::Mat(eyes[eye] * (1 - 0.2 * eye) + noise).convertTo(eyes[eye], CV_8U);
  }
  return locator.rectify(eyes[0], eyes[1]);
}

}  // namespace floret::test
