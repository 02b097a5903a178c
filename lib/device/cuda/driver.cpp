#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <fstream>
#include <regex>
#include <thread>

#include "device/cuda.hpp"
#include "kernels/cuda/launchers.hpp"

namespace floret::device::cuda {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

cudaStream_t native(c10::Stream stream) { return c10::cuda::CUDAStream(stream).stream(); }

/// Such as "580.65.06". CUDA itself only tells which of its versions the driver supports.
std::string driver_release() {
  std::string line;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), line);
  std::smatch release;
  return std::regex_search(line, release, std::regex(R"(\d+(\.\d+)+)")) ? release.str() : "unknown";
}

class PrivatePool : public MemoryPool {
 public:
  explicit PrivatePool(c10::DeviceIndex device) : device_(device) { allocator::createOrIncrefPool(device_, id_); }
  PrivatePool(const PrivatePool&) = delete;
  PrivatePool& operator=(const PrivatePool&) = delete;
  ~PrivatePool() override { allocator::releasePool(device_, id_); }

  void supply(const std::function<void()>& work) override {
    const auto is_this_thread = [owner = std::this_thread::get_id()](cudaStream_t) {
      return std::this_thread::get_id() == owner;
    };
    allocator::beginAllocateToPool(device_, id_, is_this_thread);
    const auto finish = c10::make_scope_exit([this] {
      allocator::endAllocateToPool(device_, id_);
      allocator::releasePool(device_, id_);  // beginning took a reference of its own
    });
    work();
  }

 private:
  c10::DeviceIndex device_;
  c10::MempoolId_t id_ = at::cuda::graph_pool_handle();
};

/// Not LibTorch's CUDAGraph, which shares unlocked state with the random generator, and cannot be cleaned up after a
/// capture that failed. Work that draws random numbers on the GPU therefore fails to record.
class ExecutableGraph : public Graph {
 public:
  explicit ExecutableGraph(cudaGraph_t graph) { C10_CUDA_CHECK(cudaGraphInstantiate(&executable_, graph, 0)); }
  ExecutableGraph(const ExecutableGraph&) = delete;
  ExecutableGraph& operator=(const ExecutableGraph&) = delete;
  ~ExecutableGraph() override { cudaGraphExecDestroy(executable_); }

  void replay(c10::Stream stream) override { C10_CUDA_CHECK(cudaGraphLaunch(executable_, native(stream))); }

 private:
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

bool is_built() { return true; }

int device_count() { return c10::cuda::device_count(); }

std::string describe(c10::Device device) {
  cudaDeviceProp card{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&card, device.index()));
  int driver = 0;
  C10_CUDA_CHECK(cudaDriverGetVersion(&driver));
  return fmt::format("{} (sm_{}{}), driver {} for CUDA {}, CUDA {}, cuDNN {}", static_cast<const char*>(card.name),
                     card.major, card.minor, driver_release(), driver, CUDART_VERSION,
                     at::detail::getCUDAHooks().versionRuntimeCuDNN());
}

bool has_bf16(c10::Device device) {
  constexpr int ampere = 8;
  int major = 0;
  C10_CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device.index()));
  return major >= ampere;
}

std::int64_t free_bytes(c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  std::size_t free = 0;
  std::size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return static_cast<std::int64_t>(free);
}

std::int64_t peak_bytes(c10::Device device) {
  constexpr auto all = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
  return allocator::getDeviceStats(device.index()).reserved_bytes[all].peak;
}

void empty_cache() { allocator::emptyCache(); }

c10::Stream new_stream(c10::Device device) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  const c10::cuda::CUDAGuard guard(device);
  cudaStream_t stream = nullptr;
  C10_CUDA_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return c10::cuda::getStreamFromExternal(stream, device.index()).unwrap();
}

std::unique_ptr<MemoryPool> make_pool(c10::Device device) { return std::make_unique<PrivatePool>(device.index()); }

void begin_capture(c10::Stream stream) {
  // Other threads allocate and wait meanwhile, which the global mode forbids.
  C10_CUDA_CHECK(cudaStreamBeginCapture(native(stream), cudaStreamCaptureModeThreadLocal));
}

std::unique_ptr<Graph> end_capture(c10::Stream stream) {
  cudaGraph_t graph = nullptr;
  C10_CUDA_CHECK(cudaStreamEndCapture(native(stream), &graph));  // which also clears the thread's last error
  const auto destroy = c10::make_scope_exit([graph] { cudaGraphDestroy(graph); });
  return std::make_unique<ExecutableGraph>(graph);
}

}  // namespace floret::device::cuda

namespace floret::kernels::cuda {

void* current_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }

}  // namespace floret::kernels::cuda
