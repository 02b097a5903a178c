#include "image/letterbox.hpp"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/json.hpp"
#include "image/padding.hpp"

namespace floret::image {
namespace {

double fitting_scale(cv::Size source, cv::Size limit) {
  return std::min(double(limit.width) / source.width, double(limit.height) / source.height);
}

std::optional<cv::Size> parse_input_size(const Json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  const char* const end = text.data() + text.size();
  cv::Size size;
  const char* rest = std::from_chars(text.data(), end, size.width).ptr;
  size.height = size.width;
  if (end - rest > 1 && (*rest == 'x' || *rest == 'X')) rest = std::from_chars(rest + 1, end, size.height).ptr;
  const auto is_valid = [](int side) { return side > 0 && side <= longest_input_side && side % input_multiple == 0; };
  return rest == end && is_valid(size.width) && is_valid(size.height) ? std::optional{size} : std::nullopt;
}

constexpr const char* input_size_rule = "N or WxH, in multiples of 32 up to 8192";

Json input_size_text(cv::Size size) { return fmt::format("{}x{}", size.width, size.height); }

}  // namespace

void declare_input_size(SettingTable& table, const std::string& key, cv::Size& size) {
  table.add({key, "size of the network's input", input_size_rule, [&size] { return input_size_text(size); },
             [](const Json& value) { return parse_input_size(value).has_value(); },
             [&size](const Json& value) { size = *parse_input_size(value); }});
}

void declare_input_size(SettingTable& table, const std::string& key, std::optional<cv::Size>& size) {
  table.add({key, "size of the network's input; auto is that of training", fmt::format("{}, or auto", input_size_rule),
             [&size] { return size ? input_size_text(*size) : "auto"; },
             [](const Json& value) { return value == "auto" || parse_input_size(value); },
             [&size](const Json& value) { size = parse_input_size(value); }});
}

cv::Mat resized(const cv::Mat& image, cv::Size size, bool average_areas) {
  if (image.size() == size) return image;
  cv::Mat result;
  cv::resize(image, result, size, 0, 0, average_areas && size.width < image.cols ? cv::INTER_AREA : cv::INTER_LINEAR);
  return result;
}

void Letterbox::apply(const cv::Mat& image, cv::Mat rgb) const {
  if (content.size() != input) rgb.setTo(cv::Scalar::all(padding_grey));
  cv::cvtColor(resized(image, content.size()), rgb(content), cv::COLOR_BGR2RGB);
}

Box Letterbox::to_source(const Box& box) const {
  return scaled(shifted(box, -content.x, -content.y), 1 / scale.x, 1 / scale.y);
}

Letterbox fit_letterbox(cv::Size source, cv::Size limit, bool minimal, bool enlarge) {
  const double scale = std::min(fitting_scale(source, limit), enlarge ? INFINITY : 1.0);
  const cv::Size content{std::max(cvRound(source.width * scale), 1), std::max(cvRound(source.height * scale), 1)};
  cv::Size padding = limit - content;
  if (minimal) padding = {padding.width % input_multiple, padding.height % input_multiple};
  return {source, content + padding, {{padding.width / 2, padding.height / 2}, content}, {scale, scale}};
}

cv::Size stored_size(cv::Size source, cv::Size limit) {
  const double scale = fitting_scale(source, limit);
  return {std::min(cvCeil(source.width * scale), limit.width), std::min(cvCeil(source.height * scale), limit.height)};
}

std::vector<RectBatch> rect_batches(const std::vector<cv::Size>& sources, int long_side, int batch) {
  const auto tallness = [&](int image) { return double(sources[image].height) / sources[image].width; };
  const auto padded = [&](double share) {
    return input_multiple * cvCeil(std::min(share, 1.0) * long_side / input_multiple + 0.5);
  };
  std::vector<int> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, tallness);

  std::vector<RectBatch> batches;
  for (std::size_t first = 0; first < order.size(); first += batch) {
    const std::vector<int> images(order.begin() + first, order.begin() + std::min(first + batch, order.size()));
    batches.push_back({images, {padded(1 / tallness(images.front())), padded(tallness(images.back()))}});
  }
  return batches;
}

}  // namespace floret::image
