#include "eval/explain_sources.hpp"

#include <opencv2/imgproc.hpp>

#include "core/log.hpp"
#include "dataset/image_store.hpp"
#include "dataset/problems.hpp"
#include "image/draw.hpp"
#include "image/image.hpp"
#include "image/letterbox.hpp"
#include "report/html.hpp"
#include "runtime/results_folder.hpp"

namespace floret::eval {
namespace {

constexpr std::size_t most_on_page = 48;

/// `image` shrunk to fit a square of that side, if it is larger.
cv::Mat within(const cv::Mat& image, int side) {
  return std::max(image.cols, image.rows) > side ? dataset::Shrink{dataset::Shrink::stored_by_area, {side, side}}(image)
                                                 : image;
}

cv::Mat overlaid(const cv::Mat& image, const cv::Mat& heat) {
  cv::Mat colours;
  image::resized(heat, image.size(), true).convertTo(colours, CV_8U, 255);
  cv::applyColorMap(colours, colours, cv::COLORMAP_TURBO);
  return (image * 0.5 + colours * 0.5);
}

cv::Mat under_title(const cv::Mat& panel, const std::string& title) {
  cv::Mat result;
  cv::copyMakeBorder(panel, result, 20, 0, 0, 4, cv::BORDER_CONSTANT, cv::Scalar::all(32));
  const std::size_t fitting = std::max(panel.cols / 8, 1);  // a path's end tells most
  image::draw_text(result, title.substr(title.size() - std::min(title.size(), fitting)), {4, 14}, cv::Scalar::all(255));
  return result;
}

}  // namespace

std::vector<fs::path> explain_sources(const std::vector<fs::path>& weights, const GradCamOptions& options,
                                      const std::vector<runtime::MediaFile>& files, const fs::path& folder,
                                      const std::string& request) {
  std::vector<GradCam> models;
  std::string page = report::html::note(fmt::format("{}. Red marks each map's strongest evidence.", options.method));
  for (const fs::path& file : weights)
    page += report::html::note(fmt::format("{}: {}", file.string(), models.emplace_back(file, options).describe()));
  const runtime::ResultsFolder results(folder, request);

  std::vector<fs::path> pictures;
  const int side_on_page = std::max<int>(1300 / (models.size() + 1) - 16, 200);  // a row for each image
  dataset::Problems problems;
  Progress progress("explaining", files.size(), "images");
  for (const runtime::MediaFile& file : files) {
    cv::Mat image;
    progress.advance();
    if (file.is_video) problems.warn(file.file, 0, "left out, since only images are explained");
    if (file.is_video || !problems.attempt(file.file, 0, [&] { image = image::read_image(file.file); })) continue;
    const cv::Mat shown = within(image, 1280);
    std::vector<cv::Mat> panels{under_title(shown, file.file.filename().string())};
    std::string figures;
    const auto add_figure = [&](const cv::Mat& figure, const std::string& caption) {
      if (pictures.size() < most_on_page) figures += report::html::picture(within(figure, side_on_page), {caption});
    };
    add_figure(image, file.file.string());
    for (std::size_t i = 0; i < models.size(); ++i) {
      const auto [heat, predictions] = models[i].explain(image);
      const cv::Mat panel = overlaid(shown, heat);
      const char* remark = predictions > 0 ? "" : " (nothing found)";
      panels.push_back(under_title(panel, weights[i].string() + remark));
      add_figure(panel, weights[i].string() + remark);
    }
    if (!figures.empty()) page += report::html::flow(figures);
    cv::hconcat(panels, image);
    const fs::path& picture = pictures.emplace_back((folder / file.name).concat(".jpg"));
    fs::create_directories(picture.parent_path());
    image::write_image(picture, image);
  }
  write_file(folder / "report.html", report::html::page("Heat maps", page));
  results.finish();
  problems.enforce();
  return pictures;
}

}  // namespace floret::eval
