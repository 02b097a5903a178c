#pragma once

#include "eval/backend.hpp"
#include "nn/network.hpp"

namespace floret::eval {

/// How far a result is from the truth, and how far rounding alone could put it.
struct Agreement {
  double error = 0, limit = 0;

  bool holds() const { return error <= limit; }
};

/// A few times the plain form's own error in the same number format, and `least_limit` more.
inline double limit_beside(double plain_error, double least_limit) {
  constexpr double times_plain_error = 4;
  return std::isfinite(plain_error) ? times_plain_error * plain_error + least_limit : least_limit;
}

/// Judges the boxes that `tried` finds in an image by the plain network's predictions in fp32. The errors are relative,
/// in score and in place. It asks for the strongest predictions however weak, so an image without targets serves too.
Agreement compare_with_plain(Backend& tried, nn::Network& network, const device::Runtime& runtime,
                             const FittedImage& image);

}  // namespace floret::eval
