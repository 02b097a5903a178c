#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataset/convert/annotations.hpp"

namespace floret::dataset {

/// The split that a word of `path` names, as in valid/a.xml or instances_train2017.json. The last wins; may be empty.
std::string split_in_path(const fs::path& path);

/// Finds the image that an annotation means. The path written in it is usually that of another computer.
class ImageFinder {
 public:
  explicit ImageFinder(const fs::path& folder);

  /// Of several images with the name, takes the one that fits the written path best, then the one of the annotation's
  /// split, then the nearest. Throws InputError if there is none or a tie.
  fs::path find(const AnnotatedImage& annotation) const;

  const std::vector<fs::path>& images() const { return images_; }

 private:
  std::vector<fs::path> named(const fs::path& name) const;

  fs::path folder_;
  std::vector<fs::path> images_;
  std::map<std::string, std::vector<fs::path>> by_stem_;  ///< In lower case, as on Windows.
};

}  // namespace floret::dataset
