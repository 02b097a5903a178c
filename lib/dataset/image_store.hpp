#pragma once

#include <atomic>
#include <memory>

#include "dataset/dataset.hpp"

namespace floret::dataset {

/// Bytes that several stores may fill between them.
using MemoryBudget = std::shared_ptr<std::atomic<std::int64_t>>;
MemoryBudget make_budget(double gigabytes);

/// How an image is brought to the size at which it is kept.
struct Shrink {
  enum Rule { stored, stored_by_area, letterboxed };  ///< To its stored_size, or to its size in a letterbox

  Rule rule = stored;
  cv::Size limit;

  cv::Mat operator()(const cv::Mat& image) const;
  bool operator==(const Shrink&) const = default;
};

/// A split's images, shrunk once. Those that the budget has no room for are read again each time, with the same result.
class ImageStore {
 public:
  ImageStore(std::vector<Sample> samples, Shrink shrink, MemoryBudget budget);

  /// Hands over a decoded image. Call it once for each, from any threads, before the functions below.
  void add(std::size_t index, const cv::Mat& image);

  std::size_t count() const { return samples_.size(); }
  const std::vector<Sample>& samples() const { return samples_; }
  const Sample& sample(std::size_t index) const { return samples_[index]; }
  cv::Size source_size(std::size_t index) const { return entries_[index].source_size; }
  cv::Size size(std::size_t index) const { return entries_[index].size; }
  /// In pixels of the source.
  ImageResult labelled(std::size_t index, std::vector<Detection> detections) const;
  /// Packed 8-bit BGR, not to be written to.
  cv::Mat image(std::size_t index) const;

  /// How many images are in memory.
  std::size_t held() const;

 private:
  struct Entry {
    cv::Size source_size, size;
    cv::Mat image;
  };

  std::vector<Sample> samples_;
  Shrink shrink_;
  MemoryBudget budget_;
  std::vector<Entry> entries_;
};

}  // namespace floret::dataset
