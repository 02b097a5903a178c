// What a build without CUDA links. It has no devices, so nothing else here is called. It still names each kernel, so
// that one which kernel_list.hpp lacks fails to link in every build.

#include <stdexcept>

#include "device/cuda.hpp"
#include "kernels/cuda/kernel_list.hpp"

namespace floret::device::cuda {
namespace {

[[noreturn]] void refuse() { throw std::logic_error("this floret was built without CUDA"); }

}  // namespace

bool is_built() { return false; }
int device_count() { return 0; }

std::string describe(c10::Device /*device*/) { refuse(); }
bool has_bf16(c10::Device /*device*/) { refuse(); }
std::int64_t free_bytes(c10::Device /*device*/) { refuse(); }
std::int64_t peak_bytes(c10::Device /*device*/) { refuse(); }
void empty_cache() { refuse(); }
c10::Stream new_stream(c10::Device /*device*/) { refuse(); }
std::unique_ptr<MemoryPool> make_pool(c10::Device /*device*/) { refuse(); }
void begin_capture(c10::Stream /*stream*/) { refuse(); }
std::unique_ptr<Graph> end_capture(c10::Stream /*stream*/) { refuse(); }

}  // namespace floret::device::cuda

namespace floret::kernels::cuda {

template <class Kernel>
void for_each_item(std::int64_t /*count*/, const Kernel& /*kernel*/) {
  device::cuda::refuse();
}

template <class Kernel>
void for_each_block(std::int64_t /*count*/, const Kernel& /*kernel*/) {
  device::cuda::refuse();
}

FLORET_KERNELS
FLORET_UNFUSED_KERNELS

}  // namespace floret::kernels::cuda
