#include <set>

#include "dataset/convert/annotations.hpp"
#include "dataset/convert/coco_fields.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

/// The entry's value under `key`, or null.
const Json& optional_field(const Json& entry, const char* key) {
  static const Json absent;
  return entry.contains(key) ? entry[key] : absent;
}

/// JSON is often one long line, so a problem names its entry by its place in its list.
void for_each_coco_entry(const Json& root, const char* list, const fs::path& file, Problems& problems,
                         const std::function<void(const Json&)>& step) {
  if (!coco_field(root, list).is_array()) reject("{} must be a list", list);
  for (std::size_t i = 0; i < root[list].size(); ++i) {
    try {
      step(root[list][i]);
    } catch (const InputError& error) {
      problems.error(file, 0, fmt::format("{}[{}]: {}", list, i, error.what()));
    }
  }
}

/// The class of each category's id. Roboflow lists the parent of all others as a category too. It has no boxes, and the
/// same project's YOLO export does not count it, so it gets no class.
std::map<std::string, int> read_coco_classes(const Json& root, const fs::path& file, Annotations& annotations) {
  std::set<std::string> used_ids;
  Problems reported_later;
  for_each_coco_entry(root, "annotations", file, reported_later,
                      [&](const Json& entry) { used_ids.insert(coco_text(entry, "category_id")); });
  std::set<Json> parents;
  for (const Json& entry : root["categories"]) parents.insert(optional_field(entry, "supercategory"));

  std::map<std::pair<double, std::string>, std::string> names;
  for_each_coco_entry(root, "categories", file, annotations.problems, [&](const Json& entry) {
    const std::string id = coco_text(entry, "id");
    const std::string name = coco_text(entry, "name");
    const bool is_root = optional_field(entry, "supercategory") == "none" && name != "none";
    if (is_root && parents.contains(entry["name"]) && !used_ids.contains(id)) return;
    if (!names.emplace(std::pair{formats::decimal_number(id).value_or(0), id}, name).second)
      reject("id {} is used twice", formats::excerpt(id));
  });
  std::map<std::string, int> classes;
  for (const auto& [id, name] : names) classes[id.second] = annotations.class_named(name);
  return classes;
}

bool has_crowd_flag(const Json& entry) {
  const Json& flag = optional_field(entry, "iscrowd");
  return flag == true || flag == 1 || flag == "1";
}

/// CVAT flags every mask as a crowd, since COCO stores only crowds as run lengths. It also gives each shape `occluded`.
bool is_cvat_mask(const Json& entry) {
  return optional_field(entry, "segmentation").contains("counts") &&
         optional_field(entry, "attributes").contains("occluded");
}

/// CVAT gives a turned rectangle as the bbox before turning, and an angle. A shape with an outline has its bounds.
double coco_turn_deg(const Json& entry) {
  if (!optional_field(entry, "segmentation").empty()) return 0;
  return coco_number_or_zero(optional_field(entry, "attributes"), "rotation");
}

}  // namespace

bool read_coco(const Json& root, const fs::path& file, CrowdMeaning crowds, Annotations& annotations) {
  if (!root.contains("images") || !root.contains("categories")) return false;
  const std::map<std::string, int> classes = read_coco_classes(root, file, annotations);

  std::map<std::string, std::size_t> images;
  for_each_coco_entry(root, "images", file, annotations.problems, [&](const Json& entry) {
    AnnotatedImage image{AnnotationFormat::coco,
                         file,
                         formats::written_path(coco_text(entry, "file_name")),
                         {coco_number_or_zero(entry, "width"), coco_number_or_zero(entry, "height")}};
    if (!images.emplace(coco_text(entry, "id"), annotations.images.size()).second)
      reject("id {} is used twice", formats::excerpt(coco_text(entry, "id")));
    annotations.images.push_back(std::move(image));
  });

  int objects = 0;
  int regions = 0;
  for_each_coco_entry(root, "annotations", file, annotations.problems, [&](const Json& entry) {
    const auto [x1, y1, x2, y2] = coco_corners(entry);
    AnnotatedImage& image = annotations.images[coco_meaning(images, entry, "image_id")];
    const bool flag_means_crowd =
        crowds == CrowdMeaning::automatic ? !is_cvat_mask(entry) : crowds == CrowdMeaning::regions;
    const bool is_crowd = has_crowd_flag(entry) && flag_means_crowd;
    image.boxes.push_back(
        {{x1, y1, x2, y2, coco_meaning(classes, entry, "category_id")}, coco_turn_deg(entry), is_crowd});
    ++(is_crowd ? regions : objects);
  });

  // In COCO itself, one annotation in a hundred is a crowd.
  if (regions > objects && crowds == CrowdMeaning::automatic)
    annotations.problems.error(
        file, 0,
        fmt::format("{} of {} annotations have iscrowd, which some tools set on every mask; give --iscrowd objects if "
                    "each is one object, or --iscrowd regions if they are crowds",
                    regions, regions + objects));
  else if (regions > 0)
    annotations.problems.warn(
        file, 0,
        fmt::format("left out {} crowd regions from the labels; validation ignores detections in them", regions));
  return true;
}

}  // namespace floret::dataset
