#pragma once

#include <opencv2/core/types.hpp>

#include <map>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "dataset/labels.hpp"

namespace floret::dataset {

enum class AnnotationFormat { voc, coco, labelme };

/// A box as an annotation tool saved it.
struct AnnotatedBox {
  StatedBox box;        ///< Before it is turned. In pixels, or in fractions where a tool exports those.
  double turn_deg = 0;  ///< About its centre.
  bool is_crowd = false;
};

/// What an annotation file says about one image.
struct AnnotatedImage {
  AnnotationFormat format = AnnotationFormat::coco;
  fs::path file;    ///< The annotation.
  fs::path image;   ///< As written there.
  cv::Size2d size;  ///< Empty if not stated.
  std::vector<AnnotatedBox> boxes;

  /// Whether the file is about this image alone, and so is named after it and lists no classes.
  bool has_own_file() const { return format != AnnotationFormat::coco; }
};

/// What COCO's iscrowd flag is taken to mean. Some tools set it on every mask.
enum class CrowdMeaning { automatic, regions, objects };

/// The annotations read so far.
class Annotations {
 public:
  std::vector<AnnotatedImage> images;
  std::vector<std::string> names;
  Problems problems;

  /// The class of that name, which is added if it is new.
  int class_named(std::string_view written);

 private:
  std::map<std::string, int> classes_;
};

/// Adds a Pascal VOC file. Corners are taken as written, as LabelImg means them. Returns false for other XML.
bool read_voc(const fs::path& file, Annotations& annotations);

/// Adds a COCO file, whose categories become classes in the order of their ids. Returns false for other JSON.
bool read_coco(const Json& root, const fs::path& file, CrowdMeaning crowds, Annotations& annotations);

/// Adds a LabelMe file, whose shapes become their bounds. Returns false for other JSON.
bool read_labelme(const Json& root, const fs::path& file, Annotations& annotations);

}  // namespace floret::dataset
