#include "kernels/cuda/kernel_list.hpp"
#include "kernels/cuda/launchers.cuh"

namespace floret::kernels::cuda {

FLORET_KERNELS

}  // namespace floret::kernels::cuda
