#pragma once

#include <vector>

#include "metrics/matching.hpp"

namespace floret::metrics {

/// Precision and recall over the detections that score at least `confidence`.
struct CurvePoint {
  double confidence = 0, precision = 0, recall = 0;

  double f1() const {
    constexpr double eps = 1e-16;  // upstream's, which makes F1 zero where both are
    return 2 * precision * recall / (precision + recall + eps);
  }
};

/// A point after each of one class's verdicts, which must be in descending score. `labels` must be positive.
std::vector<CurvePoint> precision_recall_curve(const std::vector<Verdict>& verdicts, int labels, int range,
                                               int threshold);

/// Linear between points. Above the top score nothing is detected, and precision and recall are both 0.
CurvePoint point_at(const std::vector<CurvePoint>& curve, double confidence);

double average_precision(std::vector<CurvePoint> curve, ApMethod method);

Curves sampled(const std::vector<CurvePoint>& curve);

/// The first of 1000 even confidences at which the curves' mean F1, under a box filter a tenth as wide, is greatest.
double best_confidence(const std::vector<std::vector<CurvePoint>>& curves);

}  // namespace floret::metrics
