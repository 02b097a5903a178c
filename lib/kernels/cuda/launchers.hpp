#pragma once

// Free of LibTorch, so that nvcc alone compiles the kernels. Each is instantiated for the kernels of kernel_list.hpp.

#include <cstdint>

namespace floret::kernels::cuda {

/// The cudaStream_t on which LibTorch would launch now, on the current device.
void* current_stream();

/// Runs `kernel(0)` … `kernel(count - 1)`, one a thread.
template <class Kernel>
void for_each_item(std::int64_t count, const Kernel& kernel);

/// Runs `count` blocks of a block kernel; see kernels/block.hpp.
template <class Kernel>
void for_each_block(std::int64_t count, const Kernel& kernel);

}  // namespace floret::kernels::cuda
