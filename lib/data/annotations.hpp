#pragma once

#include <opencv2/core/types.hpp>

#include <map>
#include <string>
#include <vector>

#include "data/labels.hpp"

namespace floret {

/// What a Pascal VOC or COCO file says about one image.
struct AnnotatedImage {
  fs::path file;                 ///< The annotation.
  fs::path image;                ///< As written there.
  cv::Size2d size;               ///< Empty if not stated.
  std::vector<StatedBox> boxes;  ///< In pixels.
};

/// The annotations read so far.
class Annotations {
 public:
  std::vector<AnnotatedImage> images;
  std::vector<std::string> names;
  Problems problems;

  /// The class of that name, which is added if it is new.
  int class_named(const std::string& name);

 private:
  std::map<std::string, int> classes_;
};

/// Adds a Pascal VOC file. Corners are taken as written, as LabelImg means them. Returns false for other XML.
bool read_voc(const fs::path& file, Annotations& annotations);

/// Adds a COCO file, whose categories become classes in the order of their ids. Returns false for other JSON.
bool read_coco(const fs::path& file, Annotations& annotations);

}  // namespace floret
