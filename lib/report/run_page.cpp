#include "report/run_page.hpp"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <numeric>

#include "image/draw.hpp"
#include "image/letterbox.hpp"
#include "metrics/mistakes.hpp"
#include "report/history.hpp"
#include "report/html.hpp"

namespace floret::report {
namespace {

constexpr std::size_t most_classes = 20, most_mistakes = 16;

/// The classes with most labels, in their own order.
std::vector<int> classes_to_show(const Scores& scores) {
  std::vector<int> shown(scores.classes.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater{}, [&](int i) { return scores.classes[i].labels; });
  shown.resize(std::min(shown.size(), most_classes));
  std::ranges::sort(shown);
  return shown;
}

std::string curve_section(const RunPage& page, std::vector<int> classes) {
  std::erase_if(classes, [&](int i) { return page.scores.classes[i].labels == 0; });
  std::vector<std::string> names(classes.size());
  std::ranges::transform(classes, names.begin(), [&](int i) { return page.names[i]; });
  std::string plots;
  for (const auto& [title, x_label, curve] :
       {std::tuple{"Precision against recall", "recall", &Curves::precision_at_recall},
        {"F1", "confidence", &Curves::f1},
        {"Precision", "confidence", &Curves::precision},
        {"Recall", "confidence", &Curves::recall}}) {
    std::vector<Series> series(classes.size());
    for (std::size_t i = 0; i < classes.size(); ++i)
      series[i] = {names[i], over_unit_range(page.scores.curves[classes[i]].*curve)};
    plots += plot(title, x_label, series);
  }
  return html::heading("Curves at IoU 0.5") + plot_legend(names) + html::flow(plots);
}

std::string confusion_section(const RunPage& page, const metrics::Mistakes& mistakes, std::vector<int> classes) {
  const bool is_whole = classes.size() == page.names.size();
  classes.push_back(static_cast<int>(page.names.size()));
  TextRows rows{{"labelled ↓, detected →"}};
  for (const int truth : classes) {
    const bool is_background = truth == classes.back();
    rows[0].push_back(is_background ? "nothing" : page.names[truth]);
    rows.push_back({rows[0].back()});
    for (const int found : classes)
      rows.back().push_back(is_background && found == truth ? "-" : std::to_string(mistakes.confusion[truth][found]));
  }
  return html::heading("Confusion") + html::table(rows) +
         html::note(fmt::format("At confidence {:.3f} and IoU 0.5{}.", page.scores.confidence,
                                is_whole ? "" : fmt::format(", for the {} classes with most labels", most_classes)));
}

void outline(const cv::Mat& canvas, const Box& box, const cv::Scalar& colour, int thickness) {
  cv::rectangle(canvas, {cvRound(box.x1), cvRound(box.y1)}, {cvRound(box.x2), cvRound(box.y2)}, colour, thickness);
}

/// The mistake in red with its surroundings, and the labels there in white.
cv::Mat close_up(const RunPage& page, const metrics::Mistake& mistake) {
  constexpr float side = 148;
  const cv::Mat image = page.images.image(mistake.image);
  const float zoom = side / std::max(48.F, 3 * std::max(mistake.box.width(), mistake.box.height()));
  const float left = (side - zoom * (mistake.box.x1 + mistake.box.x2)) / 2;
  const float top = (side - zoom * (mistake.box.y1 + mistake.box.y2)) / 2;
  const float scale = zoom * page.results[mistake.image].width / image.cols;
  const float centring = (scale - 1) / 2;
  cv::Mat canvas;
  cv::warpAffine(image, canvas, cv::Matx23f(scale, 0, left + centring, 0, scale, top + centring),
                 cv::Size2f(side, side), cv::INTER_LINEAR, cv::BORDER_CONSTANT, cv::Scalar::all(114));
  for (const Label& label : page.results[mistake.image].truth)
    outline(canvas, shifted(scaled(label.box, zoom, zoom), left, top), cv::Scalar::all(255), 1);
  outline(canvas, shifted(scaled(mistake.box, zoom, zoom), left, top), {40, 40, 255}, 2);
  return canvas;
}

std::string mistake_section(const RunPage& page, const char* title, const char* order,
                            std::span<const metrics::Mistake> all) {
  std::string pictures;
  for (const metrics::Mistake& mistake : all.first(std::min(all.size(), most_mistakes)))
    pictures +=
        html::picture(close_up(page, mistake), {fmt::format("{}, {:.2f}", page.names[mistake.class_id], mistake.score),
                                                page.images.sample(mistake.image).image.filename().string()});
  return html::heading(fmt::format("{}: {}", title, all.size())) +
         (all.empty() ? "" : html::note(fmt::format("{}, in red. Labels are white.", order)) + html::flow(pictures));
}

std::string batch_section(const std::vector<AugmentedPicture>& batch) {
  std::string pictures;
  for (const auto& [image, labels] : batch) {
    const float scale = 312.F / image.cols;
    const cv::Mat canvas = image::resized(image, {312, cvRound(scale * image.rows)}, true).clone();
    for (const Label& label : labels)
      outline(canvas, scaled(label.box, scale, scale), image::class_colour(label.class_id), 1);
    pictures += html::picture(canvas, {});
  }
  return html::heading("From the first augmented batch") + html::flow(pictures);
}

}  // namespace

std::string to_html(const RunPage& page) {
  const std::vector<int> classes = classes_to_show(page.scores);
  const metrics::Mistakes mistakes =
      metrics::find_mistakes(page.results, std::ssize(page.names), page.scores.confidence);
  std::string body = html::note(page.subtitle) + html::table(metrics::score_rows(page.scores, page.names, page.tags)) +
                     html::note(metrics::method_note(page.scores));
  if (!page.history.empty())
    body += html::heading("Training") + html::flow(plot_histories({page.title}, {parse_history(page.history)}));
  body += curve_section(page, classes) + confusion_section(page, mistakes, classes);
  body += mistake_section(page, "Misses", "The labels with the lowest score, then the largest", mistakes.misses);
  body += mistake_section(page, "False alarms", "The detections with the highest score", mistakes.false_alarms);
  if (!page.batch.empty()) body += batch_section(page.batch);
  return html::page(page.title, body);
}

}  // namespace floret::report
