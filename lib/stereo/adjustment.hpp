#pragma once

#include <opencv2/core.hpp>

#include <span>
#include <vector>

namespace floret::stereo {

/// Linear least squares for small errors that are usually near zero, but of which a few may be faults. Stray
/// observations lose their weight. An unknown keeps its usual prior unless the observations reject that, by Baarda's
/// data snooping (1968).
class Adjustment {
 public:
  struct Term {
    int unknown;
    double slope;
  };
  using Terms = std::vector<Term>;

  /// Both are standard deviations: without a fault and with one. Returns its number.
  int add_unknown(double usual_sigma, double fault_sigma);
  /// A kind of observation, whose noise is estimated but taken to be no less than this. Returns its number.
  int add_kind(double least_sigma);
  /// The sum of the terms was seen to be `value`.
  void observe(int kind, double value, const Terms& terms);

  void solve();
  /// After `solve`: widens a prior, if it is narrower, and solves again.
  void loosen(int unknown, double sigma);

  double value(int unknown) const { return values_(unknown); }
  double value(std::span<const Term> terms) const;
  double covariance(const Terms& one, const Terms& other) const;
  double sigma(const Terms& terms) const { return std::sqrt(covariance(terms, terms)); }
  bool is_fault(int unknown) const { return unknowns_[unknown].is_fault; }
  /// The size that this share of a kind's residuals stay within; 0 if it has none.
  double residual(int kind, double share) const;
  /// The standard deviation of a kind's residuals, less the stray ones.
  double scatter(int kind) const;

 private:
  struct Unknown {
    double usual_sigma, fault_sigma;
    bool is_fault = true;
  };
  struct Observation {
    int kind;
    double value;
    std::size_t first_term, term_count;
    double residual;
  };

  std::span<const Term> terms_of(const Observation& observation) const;
  void weigh_observations();
  cv::Mat1d with_priors() const;
  void infer();
  bool admit_worst_fault();

  std::vector<Unknown> unknowns_;
  std::vector<double> least_sigmas_;
  std::vector<Observation> observations_;
  std::vector<Term> terms_;
  cv::Mat1d normal_, moment_;  ///< Of the observations alone.
  cv::Mat1d values_, covariance_;
};

}  // namespace floret::stereo
