#include "dataset/image_cache.hpp"

namespace floret::dataset {

const ImageStore& ImageCache::store(const std::string& split, const Shrink& shrink) {
  const std::lock_guard lock(mutex_);
  for (const auto* entries : {&filled_, &empty_})
    for (const Entry& entry : *entries)
      if (entry.split == split && entry.shrink == shrink) return entry.store;
  empty_.push_back({split, shrink, {dataset_.splits.at(split), shrink, budget_}});
  return empty_.back().store;
}

void ImageCache::decode() {
  const std::lock_guard lock(mutex_);
  if (empty_.empty()) return;
  visit_images(dataset_, [&](const std::string& split, std::size_t index, const cv::Mat& image) {
    for (Entry& entry : empty_)
      if (entry.split == split) entry.store.add(index, image);
  });
  filled_.splice(filled_.end(), empty_);
}

}  // namespace floret::dataset
