#include "eval/agreement.hpp"

#include "eval/aten_backend.hpp"

namespace floret::eval {
namespace {

constexpr int probed_boxes = 32;
constexpr double probe_iou = 0.5;
/// Rounding moves an overlap a little, so a box counts as suppressed from this much.
constexpr double least_suppressing_iou = 0.35;

/// A few rounding steps of a logit near 10.
double least_limit(at::ScalarType type) {
  if (type == at::kFloat) return 0.002;
  return type == at::kHalf ? 0.03 : 0.25;
}

double log_ratio(float score, float other) {
  constexpr float least_score = 1e-30F;
  return std::log(std::max(score, least_score) / std::max(other, least_score));
}

/// The larger of the relative errors in the score and in a corner.
double distance_between(const Detection& found, const Detection& truth) {
  const Box& a = found.box;
  const Box& b = truth.box;
  const float shift =
      std::max({std::abs(a.x1 - b.x1), std::abs(a.y1 - b.y1), std::abs(a.x2 - b.x2), std::abs(a.y2 - b.y2)});
  const float size = std::max(std::abs(b.width()), std::abs(b.height())) + 1;
  const double in_score = std::abs(log_ratio(found.score, truth.score));
  return std::isfinite(a.area() + b.area() + in_score) ? std::max<double>(shift / size, in_score) : INFINITY;
}

/// Every prediction that the plain network makes for an image.
class PlainPredictions {
 public:
  PlainPredictions(nn::Network& network, const device::Runtime& runtime, const Tensor& rgb) {
    const device::PathScope plain(device::Path::plain);
    predictions_ = make_plain_backend(network, runtime)->run(rgb, 0).front();
  }

  int count() const { return static_cast<int>(predictions_.scores.size(0)); }
  int classes() const { return static_cast<int>(predictions_.scores.size(1)); }

  Detection of(int prediction, int class_id) const {
    const float* row = predictions_.boxes.data_ptr<float>() + 4 * prediction;
    return {runtime::box_from_centre(row), scores_of(prediction)[class_id], class_id};
  }

  Detection best_of(int prediction) const {
    const float* scores = scores_of(prediction);
    return of(prediction, static_cast<int>(std::max_element(scores, scores + classes()) - scores));
  }

  /// The finite ones with the highest scores, best first.
  std::vector<int> strongest() const {
    std::vector<std::pair<float, int>> ranked;
    for (int i = 0; i < count(); ++i)
      if (const Detection best = best_of(i); std::isfinite(best.box.area() + best.score))
        ranked.emplace_back(-best.score, i);
    std::ranges::sort(ranked);
    std::vector<int> chosen(std::min<std::size_t>(ranked.size(), probed_boxes));
    for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = ranked[i].second;
    return chosen;
  }

 private:
  const float* scores_of(int prediction) const {
    return predictions_.scores.data_ptr<float>() + prediction * classes();
  }

  Predictions predictions_;
};

/// How far the worst box is from any true prediction. It is infinite for one that should have been suppressed.
double invention_error(const std::vector<Detection>& found, const PlainPredictions& truth) {
  double worst = 0;
  for (auto box = found.begin(); box != found.end(); ++box) {
    const auto outranks_rightly = [&](const Detection& earlier) {
      return earlier.score >= box->score && iou(earlier.box, box->box) <= probe_iou;
    };
    if (!std::all_of(found.begin(), box, outranks_rightly)) return INFINITY;
    if (box->class_id < 0 || box->class_id >= truth.classes()) return INFINITY;
    double nearest = INFINITY;
    for (int i = 0; i < truth.count(); ++i)
      nearest = std::min(nearest, distance_between(*box, truth.of(i, box->class_id)));
    worst = std::max(worst, nearest);
  }
  return worst;
}

/// How far the worst true prediction is from being found, suppressed, or too weak to be reported.
double omission_error(const std::vector<Detection>& found, const Detection& truth, const runtime::NmsOptions& nms) {
  const float least_reported = std::ssize(found) == nms.max_detections ? found.back().score : nms.confidence;
  double nearest = log_ratio(truth.score, least_reported);
  for (const Detection& box : found) {
    const bool covers = iou(box.box, truth.box) > least_suppressing_iou;
    nearest = std::min(nearest, covers ? log_ratio(truth.score, box.score) : distance_between(box, truth));
  }
  return nearest;
}

}  // namespace

Agreement compare_with_plain(Backend& tried, nn::Network& network, const device::Runtime& runtime,
                             const FittedImage& image) {
  const Tensor rgb = letterboxed({&image, 1});
  const PlainPredictions truth(network, {runtime.device, at::kFloat, device::Path::plain}, rgb);
  const PlainPredictions rounded(network, runtime.eager(), rgb);
  const std::vector<int> strongest = truth.strongest();
  if (strongest.empty()) return {INFINITY, 0};

  double plain_error = 0;
  for (const int i : strongest) {
    const Detection best = truth.best_of(i);
    const double error = distance_between(rounded.of(i, best.class_id), best);
    if (std::isfinite(error)) plain_error = std::max(plain_error, error);
  }
  Agreement agreement{.limit = limit_beside(plain_error, least_limit(runtime.type))};

  // With every cell passing and with few, since a back end may compute boxes on demand.
  for (const float confidence : {0.F, truth.best_of(strongest.back()).score}) {
    const runtime::NmsOptions nms{
        .confidence = confidence, .iou = probe_iou, .max_detections = probed_boxes, .agnostic = true};
    tried.detect({&image, 1}, nms);  // which may only record the graph that later calls replay
    const std::vector<Detection> found = tried.detect({&image, 1}, nms).front();
    agreement.error = std::max(agreement.error, invention_error(found, truth));
    for (const int i : strongest)
      agreement.error = std::max(agreement.error, omission_error(found, truth.best_of(i), nms));
  }
  return agreement;
}

}  // namespace floret::eval
