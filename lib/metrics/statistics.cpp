#include "metrics/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace floret::metrics {
namespace {

/// The chance that Student's |t| is below √freedom · tan(angle), by the finite series for whole degrees of freedom.
double chance_within(double angle, int freedom) {
  const bool is_odd = freedom % 2 == 1;
  double sum = 0;
  double term = is_odd ? std::cos(angle) : 1;
  for (int k = is_odd ? 3 : 2; k <= freedom; k += 2) {
    sum += term;
    term *= std::pow(std::cos(angle), 2) * (k - 1) / k;
  }
  return is_odd ? 2 / std::numbers::pi * (angle + std::sin(angle) * sum) : std::sin(angle) * sum;
}

double critical_t(int freedom) {
  constexpr double confidence_level = 0.95;
  constexpr int bisections = 50;  // to the precision of a double
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < bisections; ++step) {
    const double middle = (low + high) / 2;
    if (chance_within(middle, freedom) < confidence_level)
      low = middle;
    else
      high = middle;
  }
  return std::sqrt(freedom) * std::tan(low);
}

}  // namespace

Estimate estimate(const std::vector<double>& values) {
  const int count = static_cast<int>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  if (count == 1) return {mean};
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double deviation = std::sqrt(squares / (count - 1));
  return {mean, deviation, critical_t(count - 1) * deviation / std::sqrt(count)};
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace floret::metrics
