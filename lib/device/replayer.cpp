#include "device/replayer.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "device/streams.hpp"

namespace floret::device {
namespace {

std::unique_ptr<cuda::Graph> capture(c10::Stream stream, const std::function<void()>& work) {
  cuda::begin_capture(stream);
  try {
    work();
  } catch (...) {
    try {
      cuda::end_capture(stream);       // or the stream would stay in capture for all later work
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the cause
    }
    throw;
  }
  return cuda::end_capture(stream);
}

}  // namespace

std::unique_lock<std::recursive_mutex> pause_recording() {
  static std::recursive_mutex recording;
  return std::unique_lock(recording);
}

std::unique_lock<std::recursive_mutex> pause_recording_on_first_use(at::Device device) {
  thread_local std::set<int> used_devices;
  if (device.is_cuda() && used_devices.insert(device.index()).second) return pause_recording();
  return {};
}

Replayer::~Replayer() { drop_graphs(); }

void Replayer::drop_graphs() {
  if (!pool_) return;
  const auto paused = pause_recording();
  graphs_.clear();
  pool_.reset();
}

void Replayer::run(const Key& key, const std::function<void()>& work) {
  if (!records_) {
    const auto paused = pause_recording_on_first_use(device_);
    return work();
  }
  const auto found = graphs_.find(key);
  if (found == graphs_.end()) return record(key, work);
  found->second->replay(current_stream(device_));
}

void Replayer::record(const Key& key, const std::function<void()>& work) {
  const auto paused = pause_recording();
  if (!pool_) {
    cuda::empty_cache();  // the pool cannot use what is cached, nor free it when memory runs short
    pool_ = cuda::make_pool(device_);
  }
  // The direct run uses the pool too, so that a step that fits the card also fits it as a graph.
  pool_->supply(work);
  try {
    pool_->supply([&] { graphs_[key] = capture(current_stream(device_), work); });
  } catch (const std::exception& error) {
    log_warning(fmt::format("running without CUDA graphs, since one could not be recorded: {}", cause_of(error)));
    records_ = false;
    drop_graphs();
  }
}

void Replayer::run_on(const std::vector<Tensor>& inputs, const std::function<void(const std::vector<Tensor>&)>& work) {
  if (!records_) return run({}, [&] { work(inputs); });
  Key key;
  for (const Tensor& input : inputs) {
    key.push_back(input.dim());
    key.insert(key.end(), input.sizes().begin(), input.sizes().end());
  }
  std::vector<Tensor>& fixed = inputs_[key];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i == fixed.size()) fixed.push_back(at::empty_like(inputs[i]));
    fixed[i].copy_(inputs[i]);
  }
  run(key, [&] { work(fixed); });
}

}  // namespace floret::device
