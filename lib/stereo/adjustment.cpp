#include "stereo/adjustment.hpp"

#include <algorithm>

#include "core/quantile.hpp"

namespace floret::stereo {
namespace {

constexpr int reweighting_rounds = 5;
/// Cauchy's weight is a half at this many standard deviations.
constexpr double half_weight_sigmas = 2.4;
/// A healthy unknown passes this many standard deviations once in 150,000 tries.
constexpr double fault_sigmas = 4.5;

}  // namespace

int Adjustment::add_unknown(double usual_sigma, double fault_sigma) {
  constexpr double least_sigma = 1e-7;  // for a value that is stated to be exact
  usual_sigma = std::max(usual_sigma, least_sigma);
  unknowns_.push_back({usual_sigma, std::max(usual_sigma, fault_sigma)});
  return static_cast<int>(unknowns_.size()) - 1;
}

int Adjustment::add_kind(double least_sigma) {
  least_sigmas_.push_back(least_sigma);
  return static_cast<int>(least_sigmas_.size()) - 1;
}

void Adjustment::observe(int kind, double value, const Terms& terms) {
  observations_.push_back({kind, value, terms_.size(), terms.size(), value});
  terms_.insert(terms_.end(), terms.begin(), terms.end());
}

std::span<const Adjustment::Term> Adjustment::terms_of(const Observation& observation) const {
  return std::span(terms_).subspan(observation.first_term, observation.term_count);
}

void Adjustment::solve() {
  // While every unknown is free, a residual is the observation's own fault.
  for (int round = 0; round < reweighting_rounds; ++round) {
    weigh_observations();
    cv::solve(with_priors(), moment_, values_, cv::DECOMP_CHOLESKY);
    for (Observation& observation : observations_)
      observation.residual = observation.value - value(terms_of(observation));
  }
  weigh_observations();
  for (Unknown& unknown : unknowns_) unknown.is_fault = false;
  infer();
  while (admit_worst_fault()) infer();

  // An early suspect may have been standing in for a fault that was admitted later.
  for (int i = 0; i < std::ssize(unknowns_); ++i) {
    Unknown& unknown = unknowns_[i];
    constexpr double clear_sigmas = 3;
    if (!unknown.is_fault) continue;
    if (std::abs(value(i)) > clear_sigmas * std::hypot(unknown.usual_sigma, std::sqrt(covariance_(i, i)))) continue;
    unknown.is_fault = false;
    infer();
  }
}

void Adjustment::loosen(int unknown, double sigma) {
  if (sigma <= unknowns_[unknown].usual_sigma || is_fault(unknown)) return;
  unknowns_[unknown].usual_sigma = sigma;
  infer();
}

void Adjustment::weigh_observations() {
  std::vector<double> variances(least_sigmas_.size());
  for (int kind = 0; kind < std::ssize(variances); ++kind)
    variances[kind] = std::pow(std::max(least_sigmas_[kind], scatter(kind)), 2);
  const int count = static_cast<int>(unknowns_.size());
  normal_ = cv::Mat1d::zeros(count, count);
  moment_ = cv::Mat1d::zeros(count, 1);
  for (const Observation& observation : observations_) {
    const double weight = 1 / (variances[observation.kind] + std::pow(observation.residual / half_weight_sigmas, 2));
    for (const Term& term : terms_of(observation)) {
      const double factor = weight * term.slope;
      double* row = normal_[term.unknown];
      moment_(term.unknown) += factor * observation.value;
      for (const Term& other : terms_of(observation)) row[other.unknown] += factor * other.slope;
    }
  }
}

cv::Mat1d Adjustment::with_priors() const {
  cv::Mat1d normal = normal_.clone();
  for (int i = 0; i < std::ssize(unknowns_); ++i) {
    const Unknown& unknown = unknowns_[i];
    normal(i, i) += std::pow(unknown.is_fault ? unknown.fault_sigma : unknown.usual_sigma, -2);
  }
  return normal;
}

void Adjustment::infer() {
  cv::invert(with_priors(), covariance_, cv::DECOMP_CHOLESKY);
  values_ = covariance_ * moment_;
}

bool Adjustment::admit_worst_fault() {
  Unknown* worst = nullptr;
  double worst_sigmas = fault_sigmas;
  for (int i = 0; i < std::ssize(unknowns_); ++i) {
    // Without a fault, an estimate varies by what the observations have taken from its prior's variance.
    const double prior = std::pow(unknowns_[i].usual_sigma, 2);
    const double variance = prior - covariance_(i, i);
    constexpr double least_learnt_share = 1e-6;
    if (unknowns_[i].is_fault || variance < least_learnt_share * prior) continue;
    const double sigmas = std::abs(value(i)) / std::sqrt(variance);
    if (sigmas <= worst_sigmas) continue;
    worst_sigmas = sigmas;
    worst = &unknowns_[i];
  }
  if (worst) worst->is_fault = true;
  return worst != nullptr;
}

double Adjustment::value(std::span<const Term> terms) const {
  double sum = 0;
  for (const Term& term : terms) sum += term.slope * values_(term.unknown);
  return sum;
}

double Adjustment::covariance(const Terms& one, const Terms& other) const {
  double sum = 0;
  for (const Term& row : one)
    for (const Term& column : other) sum += row.slope * column.slope * covariance_(row.unknown, column.unknown);
  return sum;
}

double Adjustment::residual(int kind, double share) const {
  std::vector<double> sizes;
  sizes.reserve(observations_.size());
  for (const Observation& observation : observations_)
    if (observation.kind == kind) sizes.push_back(std::abs(observation.residual));
  return sizes.empty() ? 0 : quantile(std::move(sizes), share);
}

double Adjustment::scatter(int kind) const {
  constexpr double sigmas_per_median = 1.4826;  // of a normal distribution's absolute values
  return sigmas_per_median * residual(kind, 0.5);
}

}  // namespace floret::stereo
