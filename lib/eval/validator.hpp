#pragma once

#include "data/image_store.hpp"
#include "eval/validation.hpp"
#include "infer/engine.hpp"

namespace floret {

/// Holds a split, and scores networks on it.
class Validator {
 public:
  Validator(ValidationOptions options, std::vector<Sample> samples, cv::Size input_size, bool is_v5,
            MemoryBudget budget);

  /// As ImageStore::add.
  void add(std::size_t index, const cv::Mat& image) { images_.add(index, image); }

  Scores run(Engine engine) const;

  int max_detections() const { return nms_.max_detections; }

 private:
  std::vector<Letterbox> letterboxes() const;

  ValidationOptions options_;
  cv::Size input_size_;
  bool is_v5_, as_ultralytics_;
  ImageStore images_;
  NmsOptions nms_;
};

}  // namespace floret
