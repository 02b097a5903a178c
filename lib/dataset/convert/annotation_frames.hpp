#pragma once

// From the coordinates in which a tool saved its boxes to fractions of the upright image.

#include <opencv2/core/types.hpp>

#include "dataset/convert/annotations.hpp"

namespace floret::dataset {

/// How an annotation tool showed the photos that have an EXIF orientation.
enum class ExifView { automatic, upright, stored };

/// An annotation and the image that was found for it.
struct AnnotatedPhoto {
  const AnnotatedImage* annotation = nullptr;
  fs::path file;
  cv::Size2d upright_size;  ///< Empty if the image is missing or unreadable.
  int orientation = 1;
};

struct PlacedBoxes {
  ImageLabels objects;  ///< Its problems include those of the crowds.
  std::vector<Label> crowds;
};

/// Each photo's boxes in fractions of the upright image. One photo seldom shows which units and which view the tool
/// used, so they are judged together, and what stays in doubt is an error.
std::vector<PlacedBoxes> place_boxes(const std::vector<AnnotatedPhoto>& photos, ExifView view);

}  // namespace floret::dataset
