#include "core/json.hpp"
#include "core/limits.hpp"
#include "data/annotations.hpp"
#include "data/paths.hpp"
#include "data/tokens.hpp"

namespace floret {
namespace {

const Json& coco_field(const Json& entry, const char* key) {
  if (!entry.contains(key)) reject("{} is missing", key);
  return entry[key];
}

/// Ids and names come as text or as numbers, and 7, 7.0 and "7" are one id.
std::string coco_text(const Json& entry, const char* key) {
  const Json& value = coco_field(entry, key);
  if (value.is_string()) return std::string(without_blanks(value.get_ref<const std::string&>()));
  if (!value.is_number()) reject("{} is {}; it must be text or a number", key, excerpt(to_text(value)));
  return value.is_number_float() ? fmt::format("{}", value.get<double>()) : to_text(value);
}

double coco_number(const Json& value) {
  if (value.is_number()) return value;
  const std::optional<double> number = value.is_string() ? decimal_number(value.get<std::string>()) : std::nullopt;
  if (!number) reject("{} is not a number", excerpt(to_text(value)));
  return *number;
}

int coco_reference(const std::map<std::string, int>& known, const Json& entry, const char* key) {
  const auto found = known.find(coco_text(entry, key));
  if (found == known.end()) reject("{} {} is not defined", key, excerpt(coco_text(entry, key)));
  return found->second;
}

}  // namespace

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
    const Json& box = coco_field(entry, "bbox");
    if (!box.is_array() || box.size() != 4)
      reject("bbox is {}; it must be [x, y, width, height]", excerpt(to_text(box)));
    const double x = coco_number(box[0]), y = coco_number(box[1]), width = coco_number(box[2]),
                 height = coco_number(box[3]);
    const Json crowd = entry.value("iscrowd", Json{});
    if (crowd == true || crowd == 1 || crowd == "1")
      ++crowds;
    else
      annotations.images[coco_reference(images, entry, "image_id")].boxes.push_back(
          {x, y, x + width, y + height, coco_reference(classes, entry, "category_id")});
  });
  if (crowds > 0)
    annotations.problems.warn(file, 0,
                              fmt::format("left out {} crowd regions, which YOLO labels cannot express", crowds));
  return true;
}

}  // namespace floret
