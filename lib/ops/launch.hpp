#pragma once

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>

#include "device/runtime.hpp"
#include "kernels/bf16.hpp"
#include "kernels/block.hpp"
#include "kernels/cuda/launchers.hpp"

namespace floret::ops {

/// Runs `kernel` on `rows` × `row_length` items. One thread takes a whole row, in order, so the items of a row may add
/// into the same place without atomics.
template <class Kernel>
void launch_on_cpu(std::int64_t rows, std::int64_t row_length, const Kernel& kernel) {
  at::parallel_for(0, rows, 1, [&](std::int64_t begin, std::int64_t end) {
    vectorised([&kernel, first = begin * row_length, last = end * row_length] {
      const Kernel local = kernel;  // which no store can alias
      for (std::int64_t item = first; item < last; ++item) local(item);
    });
  });
}

/// With a thread for each item.
template <class Kernel>
void launch_on_gpu(at::Device device, std::int64_t items, const Kernel& kernel) {
  const c10::DeviceGuard guard(device);
  kernels::cuda::for_each_item(items, kernel);
}

template <class Kernel>
void launch(at::Device device, std::int64_t rows, std::int64_t row_length, const Kernel& kernel) {
  if (device.is_cuda()) return launch_on_gpu(device, rows * row_length, kernel);
  launch_on_cpu(rows, row_length, kernel);
}

template <class Kernel>
void launch_blocks_on_gpu(at::Device device, std::int64_t blocks, const Kernel& kernel) {
  const c10::DeviceGuard guard(device);
  kernels::cuda::for_each_block(blocks, kernel);
}

/// Runs a block kernel; see kernels/block.hpp.
template <class Kernel>
void launch_blocks(at::Device device, std::int64_t blocks, const Kernel& kernel) {
  if (device.is_cuda()) return launch_blocks_on_gpu(device, blocks, kernel);
  at::parallel_for(0, blocks, 1, [&](std::int64_t begin, std::int64_t end) {
    typename Kernel::Shared shared;
    for (int index = begin; index < end; ++index) kernel(kernels::SerialBlock{index}, shared);
  });
}

/// Calls `work` with a float, a Bf16 or an Fp16.
template <class Work>
void with_element_type(at::ScalarType type, const Work& work) {
  if (type == at::kBFloat16) return work(kernels::Bf16{});
  if (type == at::kHalf) return work(kernels::Fp16{});
  TORCH_INTERNAL_ASSERT(type == at::kFloat);
  work(float{});
}

template <class Work>
void with_element_type(const Tensor& tensor, const Work& work) {
  with_element_type(tensor.scalar_type(), work);
}

/// Packed and aligned. On the CPU, where fp16 does not vectorise, it is widened from that.
inline Tensor kernel_input(const Tensor& tensor) {
  if (tensor.is_cpu()) return (tensor.scalar_type() == at::kHalf ? tensor.to(at::kFloat) : tensor).contiguous();
  return tensor.storage_offset() == 0 ? tensor.contiguous() : tensor.clone(at::MemoryFormat::Contiguous);
}

template <class T>
T* elements(const Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

/// Uninitialised room for `count` structs.
template <class T>
Tensor room_for(std::int64_t count, at::TensorOptions where) {
  return at::empty(count * sizeof(T), where.dtype(at::kByte));
}

}  // namespace floret::ops
