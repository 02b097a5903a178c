#include "dataset/crowds.hpp"

#include "core/limits.hpp"
#include "dataset/labels.hpp"

namespace floret::dataset {

std::vector<Label> read_crowds(const fs::path& label_file, Problems& problems) {
  const fs::path file = fs::path(label_file).replace_extension(crowds_extension);
  ImageLabels crowds;
  problems.attempt(file, 0, [&] { crowds = parse_labels(read_text(file, limits::label_bytes), file, std::nullopt); });
  problems.append(crowds.problems);
  return crowds.labels;
}

void write_crowds(const fs::path& label_file, const std::vector<Label>& crowds) {
  if (!crowds.empty()) write_file(fs::path(label_file).replace_extension(crowds_extension), format_labels(crowds));
}

}  // namespace floret::dataset
