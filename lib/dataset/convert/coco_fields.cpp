#include "dataset/convert/coco_fields.hpp"

namespace floret::dataset {

const Json& coco_field(const Json& entry, const char* key) {
  if (!entry.contains(key)) reject("{} is missing", key);
  return entry[key];
}

std::string coco_text(const Json& entry, const char* key) {
  const Json& value = coco_field(entry, key);
  if (value.is_string()) return std::string(formats::without_blanks(value.get_ref<const std::string&>()));
  if (!value.is_number()) reject("{} is {}; it must be text or a number", key, formats::excerpt(to_text(value)));
  return value.is_number_float() ? fmt::format("{}", value.get<double>()) : to_text(value);
}

double coco_number(const Json& value) {
  if (value.is_number()) return value;
  const std::optional<double> number =
      value.is_string() ? formats::decimal_number(value.get<std::string>()) : std::nullopt;
  if (!number) reject("{} is not a number", formats::excerpt(to_text(value)));
  return *number;
}

double coco_number_or_zero(const Json& entry, const char* key) {
  return entry.contains(key) && !entry[key].is_null() ? coco_number(entry[key]) : 0;
}

std::array<double, 4> coco_corners(const Json& entry) {
  const Json& box = coco_field(entry, "bbox");
  if (!box.is_array() || box.size() != 4)
    reject("bbox is {}; it must be [x, y, width, height]", formats::excerpt(to_text(box)));
  const double x = coco_number(box[0]);
  const double y = coco_number(box[1]);
  return {x, y, x + coco_number(box[2]), y + coco_number(box[3])};
}

}  // namespace floret::dataset
