#include "dataset/sample_index.hpp"

#include "core/error.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

/// Spreadsheets and COCO's integer ids drop leading zeros.
std::string loose_stem(std::string stem) {
  if (stem.find_first_not_of("0123456789") == std::string::npos) stem.erase(0, stem.find_first_not_of('0'));
  return formats::ascii_lower(formats::with_plain_spaces(stem));
}

}  // namespace

SampleIndex::SampleIndex(const std::vector<Sample>& samples) : samples_(samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) by_stem_.emplace(loose_stem(samples[i].image.stem()), i);
}

std::optional<std::size_t> SampleIndex::find(std::string_view name) const {
  const fs::path path = formats::written_path(name);
  const fs::path stem = image::is_image_file(path) ? path.stem() : path.filename();
  const auto fit = [&](std::size_t index) {
    const fs::path& image = samples_[index].image;
    return std::tuple{formats::common_tail(image.parent_path(), path.parent_path()),
                      image.filename() == path.filename(), image.stem() == stem};
  };
  std::vector<std::size_t> found;
  for (auto [entry, end] = by_stem_.equal_range(loose_stem(stem)); entry != end; ++entry)
    found.push_back(entry->second);
  if (found.empty()) return {};
  std::ranges::stable_sort(found, std::greater{}, fit);
  if (found.size() > 1 && fit(found[0]) == fit(found[1]))
    reject("the image {} could be {} or {}; give its folder too", formats::excerpt(name),
           samples_[found[0]].image.string(), samples_[found[1]].image.string());
  return found[0];
}

}  // namespace floret::dataset
