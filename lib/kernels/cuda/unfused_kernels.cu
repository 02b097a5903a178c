// Compiled without fused multiply-adds, so that these kernels give the bytes that the CPU gives.

#include "kernels/cuda/kernel_list.hpp"
#include "kernels/cuda/launchers.cuh"

namespace floret::kernels::cuda {

FLORET_UNFUSED_KERNELS

}  // namespace floret::kernels::cuda
