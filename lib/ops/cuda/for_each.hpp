#pragma once

#include <cstdint>

namespace floret::cuda {

/// Runs `kernel(0)` … `kernel(count - 1)`, one a thread, on a cudaStream_t. kernels.cu instantiates it.
template <class Kernel>
void for_each(void* stream, std::int64_t count, const Kernel& kernel);

}  // namespace floret::cuda
