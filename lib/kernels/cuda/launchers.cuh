#pragma once

// Every GPU kernel is a functor that the CPU can also run. This file only launches them.

#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "kernels/block.hpp"
#include "kernels/cuda/launchers.hpp"

namespace floret::kernels::cuda {

/// The GPU's form of SerialBlock, which describes each member.
template <int threads>
struct ThreadBlock {
  int index;

  template <class Step>
  __device__ __forceinline__ void for_each(int count, const Step& step) const {
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += threads) step(i);
    __syncthreads();
  }

  template <class Value, class Combine, class ValueOf>
  __device__ __forceinline__ Value reduce(int count, Value neutral, const Combine& combine,
                                          const ValueOf& value_of) const {
    using Reduce = cub::BlockReduce<Value, threads>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ Value result;
    Value own = neutral;
    for_each(count, [&](int i) { own = combine(own, value_of(i)); });
    const Value all = Reduce(storage).Reduce(own, combine);
    if (threadIdx.x == 0) result = all;
    __syncthreads();
    return result;
  }

  template <class IsChosen, class Take>
  __device__ __forceinline__ int select(int count, const IsChosen& is_chosen, const Take& take) const {
    using Scan = cub::BlockScan<int, threads>;
    __shared__ typename Scan::TempStorage storage;
    int total = 0;
    for (int first = 0; first < count; first += threads) {
      __syncthreads();
      const int i = first + threadIdx.x;
      const int chosen = i < count && is_chosen(i);
      int before = 0;
      int in_round = 0;
      Scan(storage).ExclusiveSum(chosen, before, in_round);
      if (chosen) take(i, total + before);
      total += in_round;
    }
    __syncthreads();
    return total;
  }

  __device__ __forceinline__ void sort_descending(std::uint64_t* keys, int count) const {
    constexpr int each = most_sorted_keys / threads;
    using Sort = cub::BlockMergeSort<std::uint64_t, threads, each>;
    __shared__ typename Sort::TempStorage storage;
    const int first = threadIdx.x * each;
    std::uint64_t own[each];
    __syncthreads();
    for (int i = 0; i < each; ++i) own[i] = first + i < count ? keys[first + i] : 0;
    Sort(storage).Sort(own, [](std::uint64_t a, std::uint64_t b) { return a > b; });
    for (int i = 0; i < each; ++i)
      if (first + i < count) keys[first + i] = own[i];
    __syncthreads();
  }
};

inline constexpr int items_per_block = 128;

template <class Kernel>
__global__ void __launch_bounds__(items_per_block, 1) run_items(std::int64_t count, const Kernel kernel) {
  const std::int64_t item = std::int64_t{blockIdx.x} * items_per_block + threadIdx.x;
  if (item < count) kernel(item);
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, 1) run_blocks(const Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  kernel(ThreadBlock<Kernel::threads>{static_cast<int>(blockIdx.x)}, shared);
}

inline void check_launch() {
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("a CUDA kernel did not start: ") + cudaGetErrorString(error));
}

template <class Kernel>
void for_each_item(std::int64_t count, const Kernel& kernel) {
  if (count == 0) return;
  const auto blocks = static_cast<unsigned>((count + items_per_block - 1) / items_per_block);
  run_items<<<blocks, items_per_block, 0, static_cast<cudaStream_t>(current_stream())>>>(count, kernel);
  check_launch();
}

template <class Kernel>
void for_each_block(std::int64_t count, const Kernel& kernel) {
  if (count == 0) return;
  const auto blocks = static_cast<unsigned>(count);
  run_blocks<<<blocks, Kernel::threads, 0, static_cast<cudaStream_t>(current_stream())>>>(kernel);
  check_launch();
}

}  // namespace floret::kernels::cuda
