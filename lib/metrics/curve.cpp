#include "metrics/curve.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace floret::metrics {
namespace {

/// Rounded as NumPy's linspace rounds it, which decides on which side of it a recall such as 7/100 falls.
constexpr double even_point(int index, int count) { return index == count - 1 ? 1 : index * (1.0 / (count - 1)); }

constexpr int recall_samples = Curves::points;

/// Each precision becomes the best from there on.
std::vector<CurvePoint> envelope_of(std::vector<CurvePoint> curve) {
  double best = 0;
  for (auto point = curve.rbegin(); point != curve.rend(); ++point) {
    best = std::max(best, point->precision);
    point->precision = best;
  }
  return curve;
}

/// That of the first point that reaches the even recall `index`.
double precision_at_recall(const std::vector<CurvePoint>& envelope, int index) {
  const auto point = std::ranges::lower_bound(envelope, even_point(index, recall_samples), {}, &CurvePoint::recall);
  return point == envelope.end() ? 0 : point->precision;
}

double coco_area(const std::vector<CurvePoint>& envelope) {
  double sum = 0;
  for (int i = 0; i < recall_samples; ++i) sum += precision_at_recall(envelope, i);
  return sum / recall_samples;
}

/// The trapezoid rule on the polyline from (0, 1), which falls to 0 at the last recall. A perfect detector scores
/// 0.995.
double ultralytics_area(const std::vector<CurvePoint>& envelope) {
  double sum = 0;
  for (int i = 0; i < recall_samples - 1; ++i) {  // the last sample is (1, 0)
    const double recall = even_point(i, recall_samples);
    const auto next = std::ranges::upper_bound(envelope, recall, {}, &CurvePoint::recall);
    if (next == envelope.end()) break;
    const CurvePoint left = next == envelope.begin() ? CurvePoint{.precision = 1} : next[-1];
    const CurvePoint& right = *next;
    const double along = (recall - left.recall) / (right.recall - left.recall);
    sum += std::lerp(left.precision, right.precision, along) * (i == 0 ? 0.5 : 1);
  }
  return sum / (recall_samples - 1);
}

}  // namespace

std::vector<CurvePoint> precision_recall_curve(const std::vector<Verdict>& verdicts, int labels, int range,
                                               int threshold) {
  std::vector<CurvePoint> curve;
  curve.reserve(verdicts.size());
  double correct = 0;
  double counted = 0;
  for (const Verdict& verdict : verdicts) {
    if (verdict.ignored[range] >> threshold & 1U) continue;
    if (verdict.correct[range] >> threshold & 1U) ++correct;
    ++counted;
    curve.push_back({verdict.score, correct / counted, correct / labels});
  }
  return curve;
}

CurvePoint point_at(const std::vector<CurvePoint>& curve, double confidence) {
  const auto below = std::ranges::upper_bound(curve, confidence, std::greater{}, &CurvePoint::confidence);
  if (below == curve.begin()) return {confidence, 0, 0};
  const CurvePoint& above = below[-1];
  if (below == curve.end()) return {confidence, above.precision, above.recall};
  const double along = (above.confidence - confidence) / (above.confidence - below->confidence);
  return {confidence, std::lerp(above.precision, below->precision, along),
          std::lerp(above.recall, below->recall, along)};
}

double average_precision(std::vector<CurvePoint> curve, ApMethod method) {
  if (curve.empty()) return 0;
  curve = envelope_of(std::move(curve));
  return method == ApMethod::coco ? coco_area(curve) : ultralytics_area(curve);
}

Curves sampled(const std::vector<CurvePoint>& curve) {
  const std::vector<CurvePoint> envelope = envelope_of(curve);
  Curves curves;
  for (int i = 0; i < Curves::points; ++i) {
    const CurvePoint point = point_at(curve, even_point(i, Curves::points));
    curves.precision_at_recall[i] = precision_at_recall(envelope, i);
    curves.precision[i] = point.precision;
    curves.recall[i] = point.recall;
    curves.f1[i] = point.f1();
  }
  return curves;
}

double best_confidence(const std::vector<std::vector<CurvePoint>>& curves) {
  constexpr int samples = 1000;
  constexpr int reach = 50;
  std::array<double, samples> f1{};
  std::array<double, samples> smoothed{};
  for (const auto& curve : curves)
    for (int i = 0; i < samples; ++i) f1[i] += point_at(curve, even_point(i, samples)).f1();
  // Each window is summed afresh: a running sum's rounding would pick an arbitrary point of a plateau.
  for (int i = 0; i < samples; ++i)
    for (int j = i - reach; j <= i + reach; ++j) smoothed[i] += f1[std::clamp(j, 0, samples - 1)];
  return even_point(static_cast<int>(std::ranges::max_element(smoothed) - smoothed.begin()), samples);
}

}  // namespace floret::metrics
