#include "device/streams.hpp"

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "device/cuda.hpp"

namespace floret::device {
namespace {

struct StreamStock {
  std::mutex mutex;
  std::map<int, std::vector<c10::Stream>> idle;  ///< By device
  std::unordered_map<c10::Stream, std::vector<c10::Stream>> sides;
};

/// Never destroyed, since a Detector may be a static object.
StreamStock& stream_stock() {
  static auto* const stock = new StreamStock;
  return *stock;
}

}  // namespace

StreamLease::StreamLease(c10::Device device) {
  if (!device.is_cuda()) return;
  const std::lock_guard lock(stream_stock().mutex);
  std::vector<c10::Stream>& idle = stream_stock().idle[device.index()];
  if (idle.empty()) idle.push_back(cuda::new_stream(device));
  stream_ = idle.back();
  idle.pop_back();
}

StreamLease::~StreamLease() {
  if (!stream_) return;
  wait_in_destructor(
      [this] { stream_->synchronize(); });  // an exception may have left work on memory about to be freed
  const std::lock_guard lock(stream_stock().mutex);
  stream_stock().idle[stream_->device_index()].push_back(*stream_);
}

OwnStream::OwnStream(c10::Device device) : lease_(device), guard_(lease_.stream()) {}

c10::Stream current_stream(c10::Device device) { return c10::impl::VirtualGuardImpl(device.type()).getStream(device); }

c10::Stream side_stream(c10::Stream main, int number) {
  const std::lock_guard lock(stream_stock().mutex);
  std::vector<c10::Stream>& sides = stream_stock().sides[main];
  while (std::ssize(sides) <= number) sides.push_back(cuda::new_stream(main.device()));
  return sides[number];
}

c10::Event event_on(c10::Stream stream) {
  c10::Event event(stream.device_type());
  event.record(stream);
  return event;
}

void order_after(c10::Stream waiting, c10::Stream other) { waiting.wait(event_on(other)); }

void wait_in_destructor(const std::function<void()>& wait) noexcept {
  try {
    wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace floret::device
