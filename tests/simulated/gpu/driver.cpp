// Defines device/cuda.hpp, and what LibTorch asks of CUDA beside its operators: streams, events and memory.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/ScopeExit.h>

#include <cstring>
#include <utility>

#include "device/cuda.hpp"
#include "simulated/gpu/machine.hpp"

namespace floret::simulated {
namespace {

const c10::Device the_device(c10::kCUDA, 0);

c10::Stream stream_numbered(int number) { return c10::Stream(c10::Stream::UNSAFE, the_device, number); }

void free_block(void* address) {
  if (address) Locked()->memory.free(address);
}

struct DeviceAllocator : c10::Allocator {
  c10::DataPtr allocate(std::size_t size) override {
    void* address = size == 0 ? nullptr : Locked()->memory.allocate(size, this_thread().pool, this_thread().stream);
    return {address, address, free_block, the_device};
  }

  void copy_data(void* to, const void* from, std::size_t size) const override { std::memcpy(to, from, size); }
};

struct PinnedAllocator : at::HostAllocator {
  c10::DataPtr allocate(std::size_t size) override {
    void* address = size == 0 ? nullptr : Locked()->memory.allocate_pinned(size);
    return {address, address, free_block, c10::kCPU};
  }

  void copy_data(void* to, const void* from, std::size_t size) const override { std::memcpy(to, from, size); }
  bool record_event(void* /*address*/, void* /*context*/, c10::Stream /*stream*/) override { return true; }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
};

DeviceAllocator device_allocator;
PinnedAllocator pinned_allocator;

struct Guard : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return the_device; }
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return the_device; }
  void setDevice(c10::Device /*device*/) const override {}
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}

  c10::Stream getStream(c10::Device /*device*/) const override { return stream_numbered(this_thread().stream); }
  c10::Stream getDefaultStream(c10::Device /*device*/) const override { return stream_numbered(0); }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    return stream_numbered(std::exchange(this_thread().stream, stream.id()));
  }
  void synchronizeStream(const c10::Stream& stream) const override { Locked()->synchronise(stream.id(), "a stream"); }
  void synchronizeDevice(c10::DeviceIndex /*device*/) const override {
    Locked()->fault("a wait for the whole device, which breaks any other thread's capture");
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex /*device*/,
              c10::EventFlag /*flag*/) const override {
    if (!*event) *event = new Event;
    *static_cast<Event*>(*event) = Locked()->record_event(stream.id());
  }
  void block(void* event, const c10::Stream& stream) const override {
    if (event) Locked()->wait_for_event(stream.id(), *static_cast<Event*>(event));
  }
  void destroyEvent(void* event, c10::DeviceIndex /*device*/) const noexcept override {
    delete static_cast<Event*>(event);
  }
};

struct Hooks : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs /*arguments*/) {}
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  int getNumGPUs() const override { return 1; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex current_device() const override { return 0; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex /*device*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
  c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator; }
  c10::Allocator* getCUDADeviceAllocator() const override { return &device_allocator; }
  bool isPinnedPtr(const void* address) const override {
    const std::shared_ptr<Block> block = Locked()->memory.find(address);
    return block && block->is_pinned;
  }
};

class Pool : public device::cuda::MemoryPool {
 public:
  explicit Pool(int number) : number_(number) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() override { Locked()->memory.release(number_); }

  void supply(const std::function<void()>& work) override {
    const int outer = std::exchange(this_thread().pool, number_);
    const auto restore = c10::make_scope_exit([outer] { this_thread().pool = outer; });
    work();
  }

 private:
  int number_;
};

class RecordedGraph : public device::cuda::Graph {
 public:
  explicit RecordedGraph(std::shared_ptr<Recording> recording) : recording_(std::move(recording)) {}
  RecordedGraph(const RecordedGraph&) = delete;
  RecordedGraph& operator=(const RecordedGraph&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the fault then ends the program, as others do
  ~RecordedGraph() override { Locked()->require_no_capture("a graph is destroyed"); }

  void replay(c10::Stream stream) override { Locked()->replay(*recording_, stream.id()); }

 private:
  std::shared_ptr<Recording> recording_;
};

[[maybe_unused]] const bool is_registered = [] {
  c10::SetAllocator(c10::kCUDA, &device_allocator);
  at::setHostAllocator(c10::kCUDA, &pinned_allocator);
  c10::impl::registerDeviceGuard(c10::kCUDA, new Guard);
  at::CUDAHooksRegistry()->Register("CUDAHooks",
                                    [](at::CUDAHooksArgs arguments) { return std::make_unique<Hooks>(arguments); });
  return true;
}();

}  // namespace
}  // namespace floret::simulated

namespace floret::device::cuda {

using simulated::Locked;

bool is_built() { return true; }
int device_count() { return 1; }
std::string describe(c10::Device /*device*/) { return "Simulated GPU"; }
bool has_bf16(c10::Device /*device*/) { return true; }
std::int64_t free_bytes(c10::Device /*device*/) { return Locked()->free_bytes; }
std::int64_t peak_bytes(c10::Device /*device*/) { return Locked()->memory.peak_bytes(); }

void empty_cache() {
  const Locked machine;
  machine->require_no_capture("the cache is emptied");
  machine->memory.release(0);
}

c10::Stream new_stream(c10::Device /*device*/) { return simulated::stream_numbered(Locked()->new_stream()); }

std::unique_ptr<MemoryPool> make_pool(c10::Device /*device*/) {
  static std::atomic<int> pools = 0;
  return std::make_unique<simulated::Pool>(++pools);
}

void begin_capture(c10::Stream stream) { Locked()->begin_capture(stream.id()); }

std::unique_ptr<Graph> end_capture(c10::Stream stream) {
  std::shared_ptr<simulated::Recording> recording = Locked()->end_capture(stream.id());
  if (simulated::is_sabotaged("graphs")) throw std::runtime_error("this driver has no graphs");
  return std::make_unique<simulated::RecordedGraph>(std::move(recording));
}

}  // namespace floret::device::cuda
