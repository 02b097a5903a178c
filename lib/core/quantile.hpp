#pragma once

#include <algorithm>
#include <vector>

namespace floret::inline core {

/// The value that `share` of the values lie below, without interpolating. There must be one, and `share` is under 1.
template <class T>
T quantile(std::vector<T> values, double share) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * values.size());
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace floret::inline core
