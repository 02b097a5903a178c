#include "stereo/surface_fit.hpp"

#include <opencv2/core.hpp>

#include <algorithm>
#include <array>

#include "core/quantile.hpp"

namespace floret::stereo {
namespace {

// Which samples count. The limit is a multiple of a low quantile of the errors, since most of the core may be hidden.
constexpr double scale_quantile = 0.3;
constexpr float limit_in_quantiles = 4;
constexpr float least_limit = 1e-4F;

// Floors that keep a black or a plain window from dividing by zero.
constexpr float least_brightness_ratio = 0.01F;
constexpr double least_variance = 0.01;  ///< In square grey levels

/// In square pixels. Smoothing spreads each pixel's noise over this area, so the samples are fewer than they seem.
constexpr double noise_area_px2 = 4;

// The priors' standard deviations. Those of the disparity and the bias only keep the equations solvable.
constexpr double disparity_sigma_px = 10;
constexpr double dome_sigma_reliefs = 0.35;  ///< A flower bulges less than it may tilt, which is one relief
constexpr double row_prior_sigma_px = 0.3;
constexpr double gain_sigma_share = 0.1;
constexpr double bias_sigma_levels = 100;

// Gauss–Newton steps. Gradients say nothing about a longer one, and a shorter one is within the noise.
constexpr double longest_step_px = 1.5;
constexpr double converged_step_px = 0.04;

// A sample matches if its square error is within so many variances, plus a share of its contrast.
constexpr double matching_variances = 3;
constexpr float matching_contrast_share = 0.1F;
/// A sample of the ring is textured if its square error is below this share of its contrast.
constexpr float textured_contrast_share = 0.3F;
/// The plane that fits the dome lies this share of the dome's height from its apex.
constexpr double plane_height_share = 0.3;

/// The right image, sampled at disparity d = s₀ + s₁u + s₂v + s₃(u² + v²), is regressed on seven terms of the left one:
/// its x gradient times those four of d, which gives the correction to s; its y gradient; its brightness; and 1.
constexpr int shape_terms = 4, terms = 7;
constexpr int row_term = 4, gain_term = 5, bias_term = 6;
using Terms = cv::Vec<double, terms>;

/// Of the values of those samples that have any weight.
float quantile_of(const Window& window, std::vector<float> values, double share) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    if (window.core[i].weight > 0) values[kept++] = values[i];
  values.resize(kept);
  return quantile(std::move(values), share);
}

class Fitter {
 public:
  Fitter(const Window& window, const ImageReader& right, double disparity_px, double disparity_per_px)
      : window_(window), relief_px_(disparity_per_px * window.radius_px), shape_(disparity_px, 0, 0, 0) {
    const cv::Rect part = grown(window.area - cv::Point(cvRound(disparity_px), 0), 4 + cvCeil(2 * relief_px_), 0);
    right_ = smooth_grey(right(grown(part, 1, 1)));
    origin_ = part.tl();
    std::vector<float> ratios = warp(window.core, shape_);
    for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = (ratios[i] + 1) / (window.core[i].grey + 1);
    gain_ = std::max(least_brightness_ratio, quantile_of(window, std::move(ratios), 0.5));
    photometry_ = {0, gain_, 0};
  }

  /// One Gauss–Newton step. Returns how far it moved the surface.
  double step() {
    const std::vector<Window::Sample>& core = window_.core;
    const std::vector<float> errors = errors_at(core, shape_);
    means_ = local_errors(core, errors);
    // Interpolation and the lenses' differences leave errors that grow with the contrast, so a strong edge is both
    // forgiven more and trusted less.
    constexpr float forgiving_contrast = 300;
    constexpr float trusted_contrast = 100;
    std::vector<float> relative(core.size());
    for (std::size_t i = 0; i < core.size(); ++i) relative[i] = means_[i][1] / (forgiving_contrast + core[i].contrast);
    const float per_limit = 1 / (limit_in_quantiles * quantile_of(window_, relative, scale_quantile) + least_limit);

    // The last column is the present error, so that these sums hold the whole regression.
    std::array<std::array<float, terms + 1>, terms + 1> sums{};
    float weights = 0;
    float square_weights = 0;
    float contrast = 0;
    for (std::size_t i = 0; i < core.size(); ++i) {
      const Window::Sample& s = core[i];
      const float excess = relative[i] * per_limit;
      const float weight = s.weight / ((1 + excess * excess) * (1 + s.contrast * (1 / trusted_contrast)));
      const std::array<float, terms + 1> row{
          s.dx_detail, s.dx_detail * s.u, s.dx_detail * s.v,         s.dx_detail * (s.u * s.u + s.v * s.v),
          s.dy_detail, s.grey_detail,     1 - Window::shading_share, errors[i] - Window::shading_share * means_[i][0]};
      for (int j = 0; j <= terms; ++j) {
        const float factor = weight * row[j];
#pragma GCC unroll 1  // left whole, this loop becomes vector instructions
        for (int k = 0; k <= terms; ++k) sums[j][k] += factor * row[k];
      }
      weights += weight;
      square_weights += weight * weight;
      contrast += weight * s.contrast;
    }
    cv::Matx<double, terms, terms> normal;
    Terms moment;
    for (int j = 0; j < terms; ++j) {
      moment[j] = sums[j][terms];
      for (int k = 0; k < terms; ++k) normal(j, k) = sums[j][k];
    }

    const double pixels_per_sample = std::max(1.0, noise_area_px2 / (window_.stride_px * window_.stride_px));
    variance_ = sums[terms][terms] / weights + least_variance;
    const double noise = variance_ * pixels_per_sample * square_weights / weights;
    const auto add_prior = [&](int term, double excess, double deviation) {
      normal(term, term) += noise / (deviation * deviation);
      moment[term] -= excess * noise / (deviation * deviation);
    };
    add_prior(0, 0, disparity_sigma_px);
    for (int term = 1; term < shape_terms; ++term)
      add_prior(term, gain_ * shape_[term], gain_ * relief_px_ * (term == 3 ? dome_sigma_reliefs : 1));
    add_prior(row_term, photometry_[0], row_prior_sigma_px);
    add_prior(gain_term, photometry_[1] - gain_, gain_sigma_share * gain_);
    add_prior(bias_term, 0, bias_sigma_levels);
    const cv::Matx<double, terms, terms> inverse = normal.inv(cv::DECOMP_CHOLESKY);
    const Terms change = inverse * moment;
    sigma_px_ = std::sqrt(noise * inverse(0, 0)) / gain_;
    misfit_ = variance_ / (gain_ * gain_ * contrast / weights + least_variance);

    const cv::Vec4d correction = cv::Vec4d(change.val) / gain_;
    const double distance = cv::norm(correction);
    shape_ += correction / std::max(1.0, distance / longest_step_px);
    photometry_ += cv::Vec3f(cv::Vec3d(change.val + row_term));
    return distance;
  }

  SurfaceFit result() const {
    const auto matches = [&](const Window::Sample& sample, float square_error) {
      return square_error < matching_variances * variance_ + matching_contrast_share * gain_ * gain_ * sample.contrast;
    };
    SurfaceFit fit{shape_[0], sigma_px_, misfit_, gain_};
    const double per_sample = 1.0 / window_.core.size();
    double weights = 0;
    for (std::size_t i = 0; i < window_.core.size(); ++i) {
      const Window::Sample& sample = window_.core[i];
      const bool matched = matches(sample, means_[i][1]);
      fit.matched.push_back(matched);
      weights += sample.weight * per_sample;
      fit.evidence += matched ? sample.weight * per_sample : 0;
      (matched ? fit.distinct_matched : fit.distinct_missed) += sample.distinct * per_sample;
    }
    fit.support = fit.evidence / weights;
    // Where little matches, the dome is a guess at the shape of the rest.
    fit.shape_sigma_px = relief_px_ * std::pow(1 - fit.support, 3);

    // The dome is not extrapolated: the ring is tried against the plane that fits it. Only a textured sample counts,
    // since a plain one matches at any disparity.
    const std::vector<Window::Sample>& ring = window_.ring;
    const auto means =
        local_errors(ring, errors_at(ring, {shape_[0] + plane_height_share * shape_[3], shape_[1], shape_[2], 0}));
    for (std::size_t i = 0; i < ring.size(); ++i)
      if (matches(ring[i], means[i][1]) && means[i][1] < textured_contrast_share * gain_ * gain_ * ring[i].contrast)
        fit.continuation += 1.0 / ring.size();
    return fit;
  }

 private:
  /// The right image at each sample, by Catmull–Rom interpolation along the row.
  std::vector<float> warp(const std::vector<Window::Sample>& samples, const cv::Vec4f& shape) const {
    std::vector<float> values(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Window::Sample& s = samples[i];
      const float disparity = shape[0] + shape[1] * s.u + shape[2] * s.v + shape[3] * (s.u * s.u + s.v * s.v);
      const float x = std::clamp(s.pixel.x - origin_.x - disparity, 1.F, right_.cols - 3.F);
      const int column = static_cast<int>(x);
      const float t = x - column;
      const float* p = right_[s.pixel.y - origin_.y] + column - 1;
      values[i] = p[1] + 0.5F * t *
                             (p[2] - p[0] +
                              t * (2 * p[0] - 5 * p[1] + 4 * p[2] - p[3] + t * (3 * (p[1] - p[2]) + p[3] - p[0])));
    }
    return values;
  }

  std::vector<float> errors_at(const std::vector<Window::Sample>& samples, const cv::Vec4d& shape) const {
    std::vector<float> errors = warp(samples, shape);
    for (std::size_t i = 0; i < samples.size(); ++i)
      errors[i] -= photometry_[0] * samples[i].dy + photometry_[1] * samples[i].grey + photometry_[2];
    return errors;
  }

  /// The local mean and mean square. A hidden pixel can match by chance; a hidden patch hardly can.
  std::vector<cv::Vec4f> local_errors(const std::vector<Window::Sample>& samples,
                                      const std::vector<float>& errors) const {
    return window_.local_means(samples, [&](std::size_t i) { return cv::Vec3f{errors[i], errors[i] * errors[i], 0}; });
  }

  const Window& window_;
  double relief_px_;  ///< The change in disparity over one radius at 45°, which scales the priors.
  cv::Mat1f right_;
  cv::Point origin_;
  cv::Vec4d shape_;
  float gain_ = 1;                ///< The ratio of the brightnesses.
  cv::Vec3f photometry_;          ///< The coefficients of the last three terms.
  std::vector<cv::Vec4f> means_;  ///< The local errors of the core before the last step.
  double variance_ = 0, sigma_px_ = 0, misfit_ = 1;
};

}  // namespace

SurfaceFit fit_surface(const Window& window, const ImageReader& right, double disparity_px, double disparity_per_px) {
  constexpr int most_steps = 10;
  Fitter fitter(window, right, disparity_px, disparity_per_px);
  for (int step = 0; step < most_steps; ++step)
    if (fitter.step() < converged_step_px && step > 0) break;
  return fitter.result();
}

}  // namespace floret::stereo
