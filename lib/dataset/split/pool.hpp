#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataset/dataset.hpp"
#include "dataset/leaks/related_names.hpp"

namespace floret::dataset {

/// The images of all splits of several data sets, under one list of classes.
struct ImagePool {
  std::vector<std::string> names;
  std::vector<Sample> samples;  ///< Each file once, with its classes numbered as in `names`.
  std::vector<ImageOrigin> origins;
  std::vector<fs::path> folders;  ///< Those that were searched.
  /// For each label file whose numbers are not those of `names`, its source's index in `new_classes`.
  std::map<fs::path, int> renumbered_files;
  std::vector<std::vector<int>> new_classes;  ///< By source and old class.

  /// The sample's label file as it is, but for the class numbers.
  std::string label_text(const Sample& sample) const;
};

/// Each source is a data.yaml or a folder. Classes of the same name become one, in the order in which they first
/// appear. Throws one InputError that lists the problems of all sources.
ImagePool pool_datasets(const std::vector<fs::path>& sources);

}  // namespace floret::dataset
