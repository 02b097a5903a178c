#pragma once

#include <ATen/ATen.h>

namespace floret {

using at::Tensor;

}  // namespace floret
