#pragma once

#include <optional>

#include "dataset/dataset.hpp"

namespace floret::dataset {

/// Finds the image of a split that another program's file means.
class SampleIndex {
 public:
  explicit SampleIndex(const std::vector<Sample>& samples);

  /// `name` is a path on any system, or a file's name with or without its extension. Letter case and a number's leading
  /// zeros matter only to tell images apart. Throws InputError if several fit equally well.
  std::optional<std::size_t> find(std::string_view name) const;

 private:
  const std::vector<Sample>& samples_;
  std::multimap<std::string, std::size_t> by_stem_;
};

}  // namespace floret::dataset
