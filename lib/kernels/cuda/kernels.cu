#include "kernels/cuda/kernel_list.hpp"
#include "kernels/cuda/launchers.cuh"

namespace floret::cuda {

FLORET_KERNELS

}  // namespace floret::cuda
