// Every GPU kernel is a functor that the CPU also runs. This file only launches them, and needs no LibTorch.

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "data/render_kernel.hpp"
#include "ops/assign_kernel.hpp"
#include "ops/batch_norm_kernel.hpp"
#include "ops/channel_gate_kernel.hpp"
#include "ops/cuda/for_each.hpp"
#include "ops/dysample_kernel.hpp"
#include "ops/ema_kernel.hpp"
#include "ops/slot_kernel.hpp"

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

#define FLORET_LAUNCHABLE(...) template void for_each(void*, std::int64_t, const __VA_ARGS__&);
#define FLORET_LAUNCHABLE_BY_TYPE(Kernel) FLORET_LAUNCHABLE(Kernel<float>) FLORET_LAUNCHABLE(Kernel<Bf16>)
#define FLORET_VISIT(...) FLORET_LAUNCHABLE(ops::OverLines<__VA_ARGS__, 1>)
#define FLORET_VISIT_BY_TYPE(Visit) FLORET_VISIT(Visit<float>) FLORET_VISIT(Visit<Bf16>)

FLORET_LAUNCHABLE(RenderPixels)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResampleForward)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResampleInputGradient)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResampleOffsetGradient)
FLORET_LAUNCHABLE_BY_TYPE(ops::RankCells)
FLORET_LAUNCHABLE(ops::ClaimCells)
FLORET_LAUNCHABLE_BY_TYPE(ops::ResolveClaims)
FLORET_LAUNCHABLE(ops::WeighClaims)
FLORET_LAUNCHABLE_BY_TYPE(ops::ReadSlots)

FLORET_VISIT_BY_TYPE(ops::NormMoments)
FLORET_LAUNCHABLE_BY_TYPE(ops::FinishNormMoments)
FLORET_VISIT(ops::NormSilu<float, false>)
FLORET_VISIT(ops::NormSilu<float, true>)
FLORET_VISIT(ops::NormSilu<Bf16, false>)
FLORET_VISIT(ops::NormSilu<Bf16, true>)
FLORET_VISIT_BY_TYPE(ops::NormGradientSums)
FLORET_VISIT_BY_TYPE(ops::NormInputGradient)
FLORET_VISIT_BY_TYPE(ops::FinishConv)
FLORET_VISIT(ops::FinishConv<Fp16>)

FLORET_VISIT_BY_TYPE(ops::EmaInputSums)
FLORET_VISIT_BY_TYPE(ops::EmaCentred)
FLORET_LAUNCHABLE(ops::EmaMix<float, false>)
FLORET_LAUNCHABLE(ops::EmaMix<float, true>)
FLORET_LAUNCHABLE(ops::EmaMix<Bf16, false>)
FLORET_LAUNCHABLE(ops::EmaMix<Bf16, true>)
FLORET_VISIT_BY_TYPE(ops::EmaShareGradients)
FLORET_VISIT_BY_TYPE(ops::EmaGateGradient)
FLORET_VISIT_BY_TYPE(ops::EmaInputGradients)

FLORET_LAUNCHABLE_BY_TYPE(ops::GateAndSummarise)
FLORET_VISIT_BY_TYPE(ops::GateGradient)

}  // namespace floret::cuda
