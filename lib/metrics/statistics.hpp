#pragma once

#include <optional>
#include <vector>

namespace floret::metrics {

/// A few independent measurements, summarised. One alone has no spread.
struct Estimate {
  double mean = 0;
  std::optional<double> deviation;  ///< The sample standard deviation, with n − 1
  std::optional<double> margin;     ///< Half the mean's 95% interval, by Student's t

  /// Whether the interval leaves out zero.
  bool is_clear() const { return margin && (mean > *margin || mean < -*margin); }
};

/// `values` must not be empty.
Estimate estimate(const std::vector<double>& values);

/// `values` must not be empty.
double median(std::vector<double> values);

}  // namespace floret::metrics
