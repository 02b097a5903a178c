#pragma once

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>

#include "ops/bf16.hpp"
#include "ops/cuda.hpp"
#include "ops/cuda/for_each.hpp"
#include "ops/runtime.hpp"

namespace floret::ops {

/// Runs `kernel` on `runs` × `run_length` items. One thread takes a whole run, in order, so the items of a run may add
/// into the same place without atomics.
template <class Kernel>
void launch_on_cpu(std::int64_t runs, std::int64_t run_length, const Kernel& kernel) {
  at::parallel_for(0, runs, 1, [&](std::int64_t begin, std::int64_t end) {
    vectorised([&kernel, first = begin * run_length, last = end * run_length] {
      const Kernel local = kernel;  // which no store can alias
      for (std::int64_t item = first; item < last; ++item) local(item);
    });
  });
}

/// Likewise, or on a GPU with a thread for each item.
template <class Kernel>
void launch(at::Device device, std::int64_t runs, std::int64_t run_length, const Kernel& kernel) {
  if constexpr (cuda::is_built) {
    if (device.is_cuda()) {
      const c10::DeviceGuard guard(device);
      return cuda::for_each(cuda::current_stream(device), runs * run_length, kernel);
    }
  }
  launch_on_cpu(runs, run_length, kernel);
}

/// Whether to split work into the many small items that a GPU needs.
inline bool wants_fine_items(const Tensor& tensor) {
  return tensor.is_cuda() || PathScope::current() == Path::tuned_as_on_gpu;
}

/// Kernels read fp32 and bf16, so fp16 is widened.
inline Tensor kernel_input(const Tensor& tensor) {
  return (tensor.scalar_type() == at::kBFloat16 ? tensor : tensor.to(at::kFloat)).contiguous();
}

/// Calls `work` with a float or a Bf16, whichever `tensor` holds.
template <class Work>
void with_element_type(const Tensor& tensor, const Work& work) {
  if (tensor.scalar_type() == at::kBFloat16)
    work(Bf16{});
  else
    work(float{});
}

template <class T>
T* elements(const Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

}  // namespace floret::ops
