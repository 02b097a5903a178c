#pragma once

#include <list>
#include <mutex>

#include "dataset/image_store.hpp"

namespace floret::dataset {

/// A data set whose images are decoded once, however many runs use them and at whatever sizes.
class ImageCache {
 public:
  /// The stores share a budget of `gigabytes`.
  ImageCache(Dataset dataset, double gigabytes) : dataset_(std::move(dataset)), budget_(make_budget(gigabytes)) {}

  const Dataset& dataset() const { return dataset_; }

  /// A store that is asked for the first time has its images only after `decode`.
  const ImageStore& store(const std::string& split, const Shrink& shrink);

  /// Fills the new stores, if there are any, in one pass of visit_images.
  void decode();

 private:
  struct Entry {
    std::string split;
    Shrink shrink;
    ImageStore store;
  };

  Dataset dataset_;
  MemoryBudget budget_;
  std::list<Entry> filled_, empty_;
  std::mutex mutex_;
};

}  // namespace floret::dataset
