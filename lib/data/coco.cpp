#include "core/limits.hpp"
#include "data/annotations.hpp"
#include "data/coco_fields.hpp"
#include "data/paths.hpp"
#include "data/tokens.hpp"

namespace floret {

bool read_coco(const fs::path& file, Annotations& annotations) {
  const Json root = read_json(limits::at_most(limits::annotation_bytes, file));
  if (!root.contains("images") || !root.contains("categories")) return false;
  // JSON is often one long line, so an entry is named by its place in its list.
  const auto for_each_entry = [&](const char* list, const std::function<void(const Json&)>& step) {
    if (!coco_field(root, list).is_array()) reject("{} must be a list", list);
    for (std::size_t i = 0; i < root[list].size(); ++i) {
      try {
        step(root[list][i]);
      } catch (const InputError& error) {
        annotations.problems.error(file, 0, fmt::format("{}[{}]: {}", list, i, error.what()));
      }
    }
  };

  std::map<std::pair<double, std::string>, std::string> names;
  for_each_entry("categories", [&](const Json& entry) {
    const std::string id = coco_text(entry, "id");
    if (!names.emplace(std::pair{decimal_number(id).value_or(0), id}, coco_text(entry, "name")).second)
      reject("id {} is used twice", excerpt(id));
  });
  std::map<std::string, int> classes, images;
  for (const auto& [id, name] : names) classes[id.second] = annotations.class_named(name);

  for_each_entry("images", [&](const Json& entry) {
    const auto side = [&](const char* key) { return entry.value(key, Json{}).is_null() ? 0 : coco_number(entry[key]); };
    AnnotatedImage image{file, written_path(coco_text(entry, "file_name")), {side("width"), side("height")}};
    if (!images.emplace(coco_text(entry, "id"), annotations.images.size()).second)
      reject("id {} is used twice", excerpt(coco_text(entry, "id")));
    annotations.images.push_back(std::move(image));
  });

  int crowds = 0;
  for_each_entry("annotations", [&](const Json& entry) {
    const auto [x1, y1, x2, y2] = coco_corners(entry);
    const Json crowd = entry.value("iscrowd", Json{});
    if (crowd == true || crowd == 1 || crowd == "1")
      ++crowds;
    else
      annotations.images[coco_meaning(images, entry, "image_id")].boxes.push_back(
          {x1, y1, x2, y2, coco_meaning(classes, entry, "category_id")});
  });
  if (crowds > 0)
    annotations.problems.warn(file, 0,
                              fmt::format("left out {} crowd regions, which YOLO labels cannot express", crowds));
  return true;
}

}  // namespace floret
