#include "dataset/image_finder.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <tuple>

#include "core/error.hpp"
#include "dataset/descriptor.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
std::string split_in_path(const fs::path& path) {
  std::string split;
  for (const std::string_view word : formats::fields_of(path.native(), "/_-. 0123456789"))
    if (std::string named = split_called(std::string(word)); !named.empty()) split = std::move(named);
  return split;
}

ImageFinder::ImageFinder(const fs::path& folder) : folder_(folder), images_(image::list_images(folder)) {
  for (const fs::path& image : images_) {
    // VOC keeps masks under the names of their images.
    if (!image.parent_path().filename().string().starts_with("Segmentation"))
      by_stem_[formats::ascii_lower(image.stem().string())].push_back(image);
  }
}

std::vector<fs::path> ImageFinder::named(const fs::path& name) const {
  const auto found = by_stem_.find(formats::ascii_lower(name.stem().string()));
  return found == by_stem_.end() ? std::vector<fs::path>{} : found->second;
}

fs::path ImageFinder::find(const AnnotatedImage& annotation) const {
  // A VOC or LabelMe file goes by its own name first: renaming a pair of files leaves the name inside it stale.
  std::vector<fs::path> candidates = annotation.has_own_file() ? named(annotation.file) : std::vector<fs::path>{};
  if (candidates.empty()) candidates = named(annotation.image);
  if (candidates.empty())
    reject("cannot find the image {} in {}", formats::excerpt(annotation.image.string()), folder_.string());
  if (candidates.size() == 1) return candidates[0];

  const std::string split = split_in_path(annotation.file.lexically_relative(folder_));
  const auto fit = [&](const fs::path& image) {
    return std::tuple{formats::common_tail(image, annotation.image),
                      split_in_path(image.parent_path().lexically_relative(folder_)) == split,
                      std::distance(image.begin(), std::ranges::mismatch(image, annotation.file).in1),
                      formats::common_tail(image.parent_path(), annotation.file.parent_path())};
  };
  std::ranges::stable_sort(candidates, std::greater{}, fit);
  if (fit(candidates[0]) == fit(candidates[1]))
    reject("the image {} could be {} or {}", formats::excerpt(annotation.image.string()), candidates[0].string(),
           candidates[1].string());
  return candidates[0];
}

}  // namespace floret::dataset
