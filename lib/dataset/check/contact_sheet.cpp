#include "dataset/check/contact_sheet.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "dataset/inspect.hpp"
#include "image/draw.hpp"

namespace floret::dataset {
namespace {

constexpr int sheet_columns = 4, cells_per_split = 8, cell_side = 480, cell_margin = 4;

}  // namespace

ContactSheet::ContactSheet(const Dataset& dataset) : dataset_(dataset) {
  int cells = 0;
  for (const std::string& split : split_order(dataset)) {
    const std::size_t images = dataset.splits.at(split).size();
    const std::size_t shown = std::min<std::size_t>(images, cells_per_split);
    for (std::size_t i = 0; i < shown; ++i) cells_[{split, i * images / shown}] = cells++;
  }
  const int rows = std::max(1, (cells + sheet_columns - 1) / sheet_columns);
  sheet_ = cv::Mat(rows * cell_side, sheet_columns * cell_side, CV_8UC3, cv::Scalar::all(32));
}

void ContactSheet::offer(const std::string& split, std::size_t index, const cv::Mat& image) {
  const auto cell = cells_.find({split, index});
  if (cell == cells_.end()) return;
  const double scale = double{cell_side - cell_margin} / std::max(image.cols, image.rows);
  const cv::Size size{std::max(1, cvRound(image.cols * scale)), std::max(1, cvRound(image.rows * scale))};
  cv::Mat canvas = sheet_({cv::Point{cell->second % sheet_columns, cell->second / sheet_columns} * cell_side, size});
  cv::resize(image, canvas, size, 0, 0, cv::INTER_AREA);
  const Sample& sample = dataset_.splits.at(split)[index];
  for (const Label& label : sample.labels) {
    const Box box = scaled(label.box, size.width, size.height);
    const cv::Point corner{cvRound(box.x1), cvRound(box.y1)};
    cv::rectangle(canvas, corner, {cvRound(box.x2), cvRound(box.y2)}, image::class_colour(label.class_id));
    image::draw_text(canvas, std::to_string(label.class_id), corner - cv::Point{0, 3},
                     image::class_colour(label.class_id));
  }
  image::draw_text(canvas, split + ": " + sample.image.filename().string(), {4, 14}, cv::Scalar::all(255));
}

}  // namespace floret::dataset
