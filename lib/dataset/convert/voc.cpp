#include "core/error.hpp"
#include "dataset/convert/annotations.hpp"

#ifdef FLORET_WITH_PUGIXML
#include <pugixml.hpp>

#include <algorithm>
#include <numbers>

#include "core/limits.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

double voc_number(const pugi::xml_node& parent, const char* name) {
  if (!parent.child(name)) reject("<{}> is missing", name);
  const std::string_view text = parent.child_value(name);
  const std::optional<double> value = formats::decimal_number(text);
  if (!value) reject("<{}> is {}; it must be a number", name, formats::excerpt(text));
  return *value;
}

/// roLabelImg writes a turned box as <robndbox>, in radians. CVAT writes it unturned, with an attribute in degrees.
AnnotatedBox voc_box(const pugi::xml_node& object) {
  if (const pugi::xml_node turned = object.child("robndbox")) {
    const double x = voc_number(turned, "cx");
    const double y = voc_number(turned, "cy");
    const double half_width = voc_number(turned, "w") / 2;
    const double half_height = voc_number(turned, "h") / 2;
    return {{x - half_width, y - half_height, x + half_width, y + half_height},
            voc_number(turned, "angle") * 180 / std::numbers::pi};
  }
  const pugi::xml_node box = object.child("bndbox");
  if (!box) reject("<bndbox> is missing");
  AnnotatedBox result{
      {voc_number(box, "xmin"), voc_number(box, "ymin"), voc_number(box, "xmax"), voc_number(box, "ymax")}};
  for (const pugi::xml_node attribute : object.child("attributes").children("attribute"))
    if (std::string_view(attribute.child_value("name")) == "rotation") result.turn_deg = voc_number(attribute, "value");
  return result;
}

}  // namespace

bool read_voc(const fs::path& file, Annotations& annotations) {
  const std::string text = read_text(file, limits::label_bytes);
  const std::vector<std::string_view> lines = formats::lines_of(text);
  const auto line_at = [&](std::ptrdiff_t offset) {
    const auto start = [&](std::string_view line) { return line.data() - text.data(); };
    return static_cast<int>(std::ranges::upper_bound(lines, offset, {}, start) - lines.begin());
  };
  Problems& problems = annotations.problems;
  pugi::xml_document document;
  const auto parsed = document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) {
    problems.error(file, line_at(parsed.offset), fmt::format("not valid XML: {}", parsed.description()));
    return true;
  }
  const pugi::xml_node root = document.child("annotation");
  if (!root) return false;

  AnnotatedImage image{AnnotationFormat::voc, file, formats::written_path(root.child_value("filename"))};
  if (const pugi::xml_node size = root.child("size"))
    problems.attempt(file, line_at(size.offset_debug()),
                     [&] { image.size = {voc_number(size, "width"), voc_number(size, "height")}; });
  for (const pugi::xml_node object : root.children("object")) {
    const int line = line_at(object.offset_debug());
    problems.attempt(file, line, [&] {
      AnnotatedBox annotated = voc_box(object);
      annotated.box.class_id = annotations.class_named(object.child_value("name"));
      annotated.box.line = line;
      image.boxes.push_back(annotated);
    });
  }
  annotations.images.push_back(std::move(image));
  return true;
}

}  // namespace floret::dataset
#else
bool floret::dataset::read_voc(const fs::path& file, Annotations&) {
  reject("{}: this floret was built without pugixml, which Pascal VOC needs", file.string());
}
#endif
