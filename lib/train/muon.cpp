#include "train/muon.hpp"

namespace floret {

Tensor orthogonalised(const Tensor& matrices, at::ScalarType type) {
  if (matrices.size(1) > matrices.size(2)) return orthogonalised(matrices.mT(), type).mT();
  Tensor x = (matrices / (matrices.square().sum({1, 2}, true).sqrt() + 1e-20)).to(type).contiguous();
  // Newton and Schulz's iteration, with the odd quintic that Muon's authors chose for its steep start.
  for (int step = 0; step < 5; ++step) {
    const Tensor gram = x.bmm(x.mT());
    x = x.baddbmm(gram.baddbmm(gram, gram, -4.7750, 2.0315), x, 3.4445);
  }
  return x;
}

}  // namespace floret
