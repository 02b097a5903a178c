#include <cmath>

#include "dataset/convert/annotations.hpp"
#include "dataset/convert/coco_fields.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

std::vector<cv::Point2d> labelme_points(const Json& shape) {
  const Json& listed = coco_field(shape, "points");
  std::vector<cv::Point2d> points;
  for (const Json& point : listed) {
    if (!point.is_array() || point.size() != 2)
      reject("a point is {}; it must be [x, y]", formats::excerpt(to_text(point)));
    points.emplace_back(coco_number(point[0]), coco_number(point[1]));
  }
  if (points.size() < 2) reject("points is {}; it must hold two or more", formats::excerpt(to_text(listed)));
  return points;
}

/// A rectangle's corners come in the order in which they were drawn, and a circle is its centre and a point on its rim.
StatedBox labelme_bounds(const Json& shape, const std::string& type) {
  const std::vector<cv::Point2d> points = labelme_points(shape);
  const cv::Point2d first = points[0];
  if (type == "circle") {
    const double radius = cv::norm(points[1] - first);
    return {first.x - radius, first.y - radius, first.x + radius, first.y + radius};
  }
  StatedBox bounds{first.x, first.y, first.x, first.y};
  for (const cv::Point2d& point : points) bounds = grown_to_hold(bounds, point.x, point.y);
  return bounds;
}

/// Gathers one image's shapes. Those with the same label and group_id are the visible parts of one object.
class LabelMeShapes {
 public:
  LabelMeShapes(AnnotatedImage& image, Annotations& annotations) : image_(image), annotations_(annotations) {}

  void add(const Json& shape) {
    const std::string label = coco_text(shape, "label");
    const std::string type = shape.value("shape_type", Json{}).is_null() ? "polygon" : coco_text(shape, "shape_type");
    const bool has_area = type != "point" && type != "points" && type != "line" && type != "linestrip";
    const bool is_reserved = label == "__ignore__" || label == "_background_";
    if (!has_area || is_reserved) {
      annotations_.problems.warn(
          image_.file, 0, fmt::format("left out the {} {}, which outlines no object", type, formats::excerpt(label)));
      return;
    }
    StatedBox box = labelme_bounds(shape, type);
    box.class_id = annotations_.class_named(label);
    if (!shape.value("group_id", Json{}).is_null()) {
      const auto [group, is_new] = groups_.emplace(std::pair{label, coco_text(shape, "group_id")}, image_.boxes.size());
      if (!is_new) {
        StatedBox& whole = image_.boxes[group->second].box;
        whole = grown_to_hold(grown_to_hold(whole, box.x1, box.y1), box.x2, box.y2);
        return;
      }
    }
    image_.boxes.push_back({box});
  }

 private:
  AnnotatedImage& image_;
  Annotations& annotations_;
  std::map<std::pair<std::string, std::string>, std::size_t> groups_;
};

}  // namespace

bool read_labelme(const Json& root, const fs::path& file, Annotations& annotations) {
  if (!root.contains("shapes") || !root.contains("imagePath")) return false;
  if (!root["shapes"].is_array()) reject("shapes must be a list");
  AnnotatedImage image{AnnotationFormat::labelme,
                       file,
                       formats::written_path(coco_text(root, "imagePath")),
                       {coco_number_or_zero(root, "imageWidth"), coco_number_or_zero(root, "imageHeight")}};
  LabelMeShapes shapes(image, annotations);
  for (std::size_t i = 0; i < root["shapes"].size(); ++i) {
    annotations.problems.attempt(
        file, 0, [&] { with_origin(fmt::format("shapes[{}]", i), [&] { shapes.add(root["shapes"][i]); }); });
  }
  annotations.images.push_back(std::move(image));
  return true;
}

}  // namespace floret::dataset
