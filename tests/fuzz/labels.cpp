#include "dataset/labels.hpp"

#include "fuzz/bytes.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  constexpr int classes = 3;
  const std::vector<floret::Label> labels = floret::dataset::parse_labels(bytes, "fuzz.txt", classes).labels;
  for (const auto& [box, class_id] : labels) {
    floret::fuzz::require(class_id >= 0 && class_id < classes);
    floret::fuzz::require(box.width() > 0 && box.height() > 0 && floret::clipped(box, {0, 0, 1, 1}) == box);
  }
  floret::fuzz::require(
      floret::dataset::parse_labels(floret::dataset::format_labels(labels), "fuzz.txt", classes).problems.errors() ==
      0);
}
