#include "image/draw.hpp"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <array>

namespace floret::image {

cv::Scalar class_colour(int class_id) {
  static const std::array<cv::Scalar, 6> colours{
      {{255, 0, 255}, {255, 255, 0}, {0, 255, 255}, {0, 0, 255}, {255, 128, 0}, {255, 255, 255}}};
  return colours[class_id % colours.size()];
}

void draw_text(const cv::Mat& canvas, const std::string& text, cv::Point baseline, const cv::Scalar& colour,
               double scale) {
  const int stroke = std::max(1, cvRound(2 * scale));
  cv::putText(canvas, text, baseline, cv::FONT_HERSHEY_SIMPLEX, scale, {0, 0, 0}, stroke + 2, cv::LINE_AA);
  cv::putText(canvas, text, baseline, cv::FONT_HERSHEY_SIMPLEX, scale, colour, stroke, cv::LINE_AA);
}

void draw_detections(const cv::Mat& canvas, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names) {
  const double scale = std::max(0.3, std::max(canvas.cols, canvas.rows) / 1600.0);
  for (auto detection = detections.rbegin(); detection != detections.rend(); ++detection) {  // the surest on top
    const auto& [box, score, class_id] = *detection;
    const std::string& name = names.at(class_id);
    const bool is_ascii = std::ranges::all_of(name, [](unsigned char c) { return c >= ' ' && c <= '~'; });
    const cv::Point corner{cvRound(box.x1), cvRound(box.y1)};
    cv::rectangle(canvas, corner, {cvRound(box.x2) - 1, cvRound(box.y2) - 1}, class_colour(class_id),
                  std::max(1, cvRound(3 * scale)));
    draw_text(canvas, fmt::format("{} {:.2f}", is_ascii ? name : std::to_string(class_id), score),
              {corner.x, std::max(corner.y - cvRound(10 * scale), cvRound(25 * scale))}, class_colour(class_id), scale);
  }
}

}  // namespace floret::image
