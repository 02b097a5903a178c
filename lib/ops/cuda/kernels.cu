#include "ops/cuda/kernel_list.hpp"
#include "ops/cuda/launchers.cuh"

namespace floret::cuda {

FLORET_KERNELS

}  // namespace floret::cuda
