// Compiled without fused multiply-adds, so that these kernels give the bytes that the CPU gives.

#include "ops/cuda/kernel_list.hpp"
#include "ops/cuda/launchers.cuh"

namespace floret::cuda {

FLORET_UNFUSED_KERNELS

}  // namespace floret::cuda
