#include "dataset/image_store.hpp"

#include "core/error.hpp"
#include "image/image.hpp"
#include "image/letterbox.hpp"

namespace floret::dataset {

MemoryBudget make_budget(double gigabytes) {
  return std::make_shared<std::atomic<std::int64_t>>(static_cast<std::int64_t>(gigabytes * 1e9));
}

cv::Mat Shrink::operator()(const cv::Mat& image) const {
  const cv::Size size = rule == letterboxed ? image::fit_letterbox(image.size(), limit, true).content.size()
                                            : image::stored_size(image.size(), limit);
  const cv::Mat result = image::resized(image, size, rule == stored_by_area);
  return result.isContinuous() ? result : result.clone();
}

ImageStore::ImageStore(std::vector<Sample> samples, Shrink shrink, MemoryBudget budget)
    : samples_(std::move(samples)), shrink_(shrink), budget_(std::move(budget)), entries_(samples_.size()) {}

void ImageStore::add(std::size_t index, const cv::Mat& image) {
  const cv::Mat small = shrink_(image);
  const std::int64_t bytes = 3 * static_cast<std::int64_t>(small.total());
  const bool fits = budget_->fetch_sub(bytes) >= bytes;
  entries_.at(index) = {image.size(), small.size(), fits ? small : cv::Mat()};
}

ImageResult ImageStore::labelled(std::size_t index, std::vector<Detection> detections) const {
  const cv::Size size = source_size(index);
  ImageResult result{samples_[index].labels, std::move(detections), size.width, size.height, samples_[index].crowds};
  for (Label& label : result.truth) label.box = scaled(label.box, size.width, size.height);
  for (Label& crowd : result.crowds) crowd.box = scaled(crowd.box, size.width, size.height);
  return result;
}

cv::Mat ImageStore::image(std::size_t index) const {
  if (!entries_[index].image.empty()) return entries_[index].image;
  const cv::Mat image = image::read_image(samples_[index].image);
  if (image.size() != source_size(index))
    reject("{} changed while floret was using it", samples_[index].image.string());
  return shrink_(image);
}

std::size_t ImageStore::held() const {
  return std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.image.empty(); });
}

}  // namespace floret::dataset
