// Every GPU kernel is a functor that the CPU also runs. This file only launches them, and needs no LibTorch.

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "data/render_kernel.hpp"
#include "ops/assign_kernel.hpp"
#include "ops/cuda/for_each.hpp"
#include "ops/dysample_kernel.hpp"

namespace floret::cuda {
namespace {

constexpr int block_size = 128;

template <class Kernel>
__global__ void run_items(std::int64_t count, Kernel kernel) {
  const std::int64_t item = std::int64_t{blockIdx.x} * block_size + threadIdx.x;
  if (item < count) kernel(item);
}

}  // namespace

template <class Kernel>
void for_each(void* stream, std::int64_t count, const Kernel& kernel) {
  if (count == 0) return;
  const auto blocks = static_cast<unsigned>((count + block_size - 1) / block_size);
  run_items<<<blocks, block_size, 0, static_cast<cudaStream_t>(stream)>>>(count, kernel);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
    throw std::runtime_error(std::string("a CUDA kernel did not start: ") + cudaGetErrorString(error));
}

#define FLORET_LAUNCHABLE(Kernel) template void for_each(void*, std::int64_t, const Kernel&);
#define FLORET_LAUNCHABLE_BY_TYPE(Kernel) FLORET_LAUNCHABLE(Kernel<float>) FLORET_LAUNCHABLE(Kernel<Bf16>)

FLORET_LAUNCHABLE(RenderPixels)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResampleForward)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResampleInputGradient)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResampleOffsetGradient)
FLORET_LAUNCHABLE_BY_TYPE(ops::RankCells)
FLORET_LAUNCHABLE(ops::ClaimCells)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResolveClaims)
FLORET_LAUNCHABLE(ops::WeighClaims)

}  // namespace floret::cuda
