#pragma once

#include <cmath>

#include "kernels/bf16.hpp"

namespace floret::kernels {

/// The softmax over the bins of one side of a YOLOv8 box. Bin k stands for a distance of k cells.
template <class T>
class SideDistribution {
 public:
  FLORET_KERNEL SideDistribution(const T* logits, int bins) : logits_(logits), top_(widened(logits[0])) {
    for (int bin = 1; bin < bins; ++bin) top_ = greater(top_, widened(logits[bin]));
    for (int bin = 0; bin < bins; ++bin) {
      const float weight = expf(below_top(bin));
      total_ += weight;
      moment_ += bin * weight;
    }
  }

  FLORET_KERNEL float expected() const { return moment_ / total_; }
  FLORET_KERNEL float share(int bin) const { return expf(below_top(bin)) / total_; }
  FLORET_KERNEL float log_share(int bin) const { return below_top(bin) - logf(total_); }

 private:
  FLORET_KERNEL float below_top(int bin) const { return widened(logits_[bin]) - top_; }

  const T* logits_;
  float top_;
  float total_ = 0;
  float moment_ = 0;
};

struct Corners {
  float x1, y1, x2, y2;
};

/// The box that 4 × `bins` logits give round the point (x, y), all in pixels.
template <class T>
FLORET_KERNEL Corners box_from_logits(const T* logits, int bins, float x, float y, int stride) {
  const auto side = [&](int number) { return stride * SideDistribution<T>(logits + number * bins, bins).expected(); };
  return {x - side(0), y - side(1), x + side(2), y + side(3)};
}

}  // namespace floret::kernels
