#include "dataset/labels.hpp"

#include "fuzz/bytes.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  constexpr int classes = 3;
  const std::vector<Label> labels = parse_labels(bytes, "fuzz.txt", classes).labels;
  for (const auto& [box, class_id] : labels) {
    require(class_id >= 0 && class_id < classes);
    require(box.width() > 0 && box.height() > 0 && clipped(box, {0, 0, 1, 1}) == box);
  }
  require(parse_labels(format_labels(labels), "fuzz.txt", classes).problems.errors() == 0);
}
