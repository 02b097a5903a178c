#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"
#include "dataset/leaks/groups.hpp"

namespace floret::dataset {

/// The stem of the `number`th altered copy of an image.
std::string stem_of_copy(const fs::path& image, std::size_t number);

/// Joins the images whose names mark them as copies of one photo: Roboflow's PHOTO.rf.HASH, and PHOTO_augN with PHOTO.
/// Equal names alone mean nothing, since many sets number each folder from 1.
void join_named_copies(const std::vector<fs::path>& images, Groups& groups);

/// Where an image lay before it was pooled with others.
struct ImageOrigin {
  int source = 0;
  unsigned splits = 0;  ///< A bit for each old split that listed it.
};

/// Joins the images of a source whose names share a prefix that its old splits kept to one side, such as IMG12 in
/// IMG12_0 and IMG12_7. Returns the prefixes that joined images.
std::vector<std::string> join_unsplit_prefixes(const std::vector<fs::path>& images,
                                               const std::vector<ImageOrigin>& origins, Groups& groups);

/// Joins the images whose file names give the same first capture of a regular expression, or else the same match.
void join_by_pattern(const std::vector<fs::path>& images, const std::string& pattern, Groups& groups);

/// Throws InputError unless the pattern is a regular expression.
void check_group_pattern(const std::string& pattern);

/// The images' numbers in the order in which a camera names its frames, so with frame9 before frame10.
std::vector<int> in_frame_order(const std::vector<fs::path>& images);

}  // namespace floret::dataset
