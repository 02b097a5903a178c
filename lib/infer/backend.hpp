#pragma once

#include "nn/heads.hpp"

namespace floret {

/// One image's predictions, packed in fp32 on the CPU: centres and sizes [n, 4], and scores [n, classes].
struct Predictions {
  Tensor boxes, scores;
};

/// Runs a network on inputs of one size.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Takes packed 8-bit RGB on the host, [batch, height, width, 3]. It may leave out predictions that have no score
  /// above `threshold`. The results are valid until the next call.
  virtual std::vector<Predictions> run(const Tensor& rgb, double threshold) = 0;
};

}  // namespace floret
