#include "stereo/patch.hpp"

#include <algorithm>
#include <cmath>

#include "core/simd.hpp"

namespace floret::stereo {
namespace {

/// At half size, in grey levels. A sensor's noise alone gives 1 or 2.
constexpr float least_patch_deviation = 3;
/// The gradient's mean square across its weakest direction, over that along its strongest. An edge has less.
constexpr float least_corner_ratio = 0.08F;
/// At half size a true match may be a pixel out of step, so it scores lower than after alignment.
constexpr float least_coarse_score = 0.55F;
constexpr float least_aligned_score = 0.82F;
/// Another place that scores this share of the best is as good.
constexpr float rival_share = 0.93F;

template <std::size_t Count>
float product_of(const std::array<float, Count>& one, const std::array<float, Count>& other) {
  float sum = 0;
  FLORET_SIMD(reduction(+ : sum))
  for (std::size_t i = 0; i < Count; ++i) sum += one[i] * other[i];
  return sum;
}

/// Returns the length that is left.
template <std::size_t Count>
float remove_mean(std::array<float, Count>& values) {
  float sum = 0;
  FLORET_SIMD(reduction(+ : sum))
  for (std::size_t i = 0; i < Count; ++i) sum += values[i];
  for (float& value : values) value -= sum / Count;
  return std::sqrt(product_of(values, values));
}

cv::Rect square_around(cv::Point pixel, int reach) { return {pixel.x - reach, pixel.y - reach, 2 * reach, 2 * reach}; }

}  // namespace

std::optional<Patch> Patch::cut(const EyeImage& image, cv::Point pixel) {
  const cv::Rect area = square_around(pixel, half_side + 1);
  if (!image.rectifier.shows_all(area)) return std::nullopt;
  std::array<float, (side + 2) * (side + 2)> around;
  image.rectifier.read_green(image.raw, area, around.data());
  std::optional<Patch> patch(std::in_place);
  patch->pixel_ = pixel;
  bool is_textured = false;
  vectorised([&] { is_textured = patch->measure(around.data()); });
  if (!is_textured) patch.reset();
  return patch;
}

/// `around` has a border of one pixel.
bool Patch::measure(const float* around) {
  constexpr int stride = side + 2;
  Square dx;
  Square dy;
  for (int y = 0; y < side; ++y) {
    const float* row = around + (y + 1) * stride + 1;
    for (int x = 0; x < side; ++x) {
      fine_[y * side + x] = row[x];
      dx[y * side + x] = (row[x + 1] - row[x - 1]) / 2;
      dy[y * side + x] = (row[x + stride] - row[x - stride]) / 2;
    }
  }
  for (int y = 0; y < half_side; ++y) {
    const float* row = &fine_[2 * y * side];
    for (int x = 0; x < half_side; ++x)
      coarse_[y * half_side + x] = (row[2 * x] + row[2 * x + 1] + row[side + 2 * x] + row[side + 2 * x + 1]) / 4;
  }
  const float coarse_length = remove_mean(coarse_);
  if (coarse_length < least_patch_deviation * half_side) return false;
  for (float& value : coarse_) value /= coarse_length;
  const float length = remove_mean(fine_);
  for (float& value : fine_) value /= length;

  // A gradient is stripped of what a change of gain or bias would explain as well.
  for (Square* gradient : {&dx, &dy}) {
    remove_mean(*gradient);
    const float along = product_of(*gradient, fine_);
    for (int i = 0; i < side * side; ++i) (*gradient)[i] -= along * fine_[i];
  }
  const float xx = product_of(dx, dx);
  const float xy = product_of(dx, dy);
  const float yy = product_of(dy, dy);
  const float mean = (xx + yy) / 2;
  const float spread = std::hypot((xx - yy) / 2, xy);
  if (mean - spread <= least_corner_ratio * (mean + spread)) return false;
  const float scale = length / (xx * yy - xy * xy);
  for (int i = 0; i < side * side; ++i) {
    step_x_[i] = scale * (yy * dx[i] - xy * dy[i]);
    step_y_[i] = scale * (xx * dy[i] - xy * dx[i]);
  }
  return true;
}

/// The score with the patch's corner at each element of `strip` that leaves room below it. Taking the rows as one line
/// vectorises a strip of any shape; the scores of places that wrap round mean nothing.
std::vector<float> Patch::correlate(const cv::Mat1f& strip) const {
  constexpr int lanes = 16;
  const int width = strip.cols;
  const int count = (strip.rows - half_side + 1) * width - half_side + 1;
  std::vector<float> padded(strip.total() + lanes);
  std::copy_n(strip[0], strip.total(), padded.begin());
  std::vector<float> scores(count + lanes);
  for (int first = 0; first < count; first += lanes) {
    std::array<float, lanes> products{};
    std::array<float, lanes> sums{};
    std::array<float, lanes> squares{};
    for (int y = 0; y < half_side; ++y) {
      for (int x = 0; x < half_side; ++x) {
        const float* values = &padded[first + y * width + x];
        const float weight = coarse_[y * half_side + x];
        FLORET_INDEPENDENT
        for (int i = 0; i < lanes; ++i) {
          products[i] += weight * values[i];
          sums[i] += values[i];
          squares[i] += values[i] * values[i];
        }
      }
    }
    constexpr float samples = half_side * half_side;
    for (int i = 0; i < lanes; ++i)
      scores[first + i] = products[i] / std::sqrt(greater(squares[i] - sums[i] * sums[i] / samples, samples));
  }
  return scores;
}

PatchMatch Patch::find(const EyeImage& image, cv::Rect places) const {
  const cv::Size size = image.raw.size();
  places &= cv::Rect(margin, margin, size.width - 2 * margin, size.height - 2 * margin);
  if (places.empty()) return {};
  // Starting on an even column, whatever the patch's own, puts half of the patches in step with any disparity.
  if (places.x % 2 != 0) places = {places.x - 1, places.y, places.width + 1, places.height};
  const cv::Size steps{(places.width + 1) / 2, (places.height + 1) / 2};
  cv::Mat1f strip(steps.height + half_side - 1, steps.width + half_side - 1);
  image.rectifier.read_green_halved(image.raw, places.tl() - cv::Point{half_side, half_side}, strip);
  std::vector<float> scores;
  vectorised([&] { scores = correlate(strip); });

  const auto best_among = [&](const auto& is_allowed) {
    std::pair<float, cv::Point> best{-1, {}};
    for (int y = 0; y < steps.height; ++y)
      for (int x = 0; x < steps.width; ++x)
        if (scores[y * strip.cols + x] > best.first && is_allowed(x, y)) best = {scores[y * strip.cols + x], {x, y}};
    return best;
  };
  const auto best = best_among([](int, int) { return true; });
  if (best.first < least_coarse_score) return {};
  const auto pixel = align(image, places.tl() + 2 * best.second);
  if (!pixel) return {};
  constexpr int peak_radius = 2;
  const auto rival = best_among(
      [&](int x, int y) { return std::max(std::abs(x - best.second.x), std::abs(y - best.second.y)) > peak_radius; });
  if (rival.first > rival_share * best.first) return {.repeats = true};
  return {pixel};
}

std::optional<cv::Point2d> Patch::align(const EyeImage& image, cv::Point start) const {
  constexpr int most_steps = 8;
  constexpr float settled_px = 0.02F;
  constexpr int reach = margin - half_side;
  constexpr int stride = 2 * margin;
  const cv::Rect area = square_around(start, margin);
  if (!image.rectifier.shows_all(area)) return std::nullopt;
  std::array<float, stride * stride> around;
  image.rectifier.read_green(image.raw, area, around.data());

  std::optional<cv::Point2d> found;
  vectorised([&] {
    constexpr float margin_px = 0.01F;  // keeps the next pixel, which interpolation reads, within reach
    cv::Point2f shift;
    for (int step = 0; step < most_steps && std::max(std::abs(shift.x), std::abs(shift.y)) < reach - margin_px;
         ++step) {
      const cv::Point whole{cvFloor(shift.x), cvFloor(shift.y)};
      const cv::Point2f part = shift - cv::Point2f(whole);
      Square view;
      for (int y = 0; y < side; ++y) {
        const float* row = &around[(y + reach + whole.y) * stride + reach + whole.x];
        for (int x = 0; x < side; ++x) {
          const float above = row[x] + part.x * (row[x + 1] - row[x]);
          const float below = row[stride + x] + part.x * (row[stride + x + 1] - row[stride + x]);
          view[y * side + x] = above + part.y * (below - above);
        }
      }
      const float length = remove_mean(view);
      if (!(length > 0)) return;
      const cv::Point2f excess = cv::Point2f{product_of(step_x_, view), product_of(step_y_, view)} / length;
      // Central differences understate a sharp texture's gradient, so a whole step would overshoot.
      constexpr float damping = 0.8F;
      shift -= damping * excess;
      if (excess.dot(excess) > settled_px * settled_px) continue;
      if (product_of(fine_, view) > least_aligned_score * length) found = cv::Point2d(start) + cv::Point2d(shift);
      return;
    }
  });
  return found;
}

}  // namespace floret::stereo
