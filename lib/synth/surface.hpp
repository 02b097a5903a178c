#pragma once

#include <optional>

#include "synth/field.hpp"

namespace floret::synth {

/// The smallest t at which `origin_mm + t * direction` lies on the part.
std::optional<float> intersect(const Part& part, const cv::Vec3f& origin_mm, const cv::Vec3f& direction);

/// The light that leaves a point of `part`, or of the soil if that is null, as BGR from 0 to about 255. Surfaces are
/// matte: the value is the same from every direction.
cv::Vec3f shade(const Field& field, const Part* part, const cv::Vec3f& point_mm);

}  // namespace floret::synth
