#pragma once

// What floret needs from CUDA, behind declarations that any build can include. They are defined only when
// `cuda::is_built`, so call them inside `if constexpr`.

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <cstdint>
#include <functional>

namespace floret::cuda {

#ifdef FLORET_CUDA
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

bool has_bf16(c10::Device device);
std::int64_t free_bytes(c10::Device device);
/// The most that tensors have held at once.
std::int64_t peak_bytes(c10::Device device);

/// Waits for all of its streams.
void synchronise(c10::Device device);

/// A stream other than the default one, on which graphs cannot be captured.
c10::Stream side_stream(c10::Device device);
/// The current stream's cudaStream_t.
void* current_stream(c10::Device device);

/// Records the kernels that `work` launches on the current stream, without running them, and returns what replays them.
using Recorder = std::function<std::function<void()>(const std::function<void()>& work)>;

/// One recorder's graphs share their working memory, so they must not run at once, nor leave results in it.
Recorder make_recorder();

}  // namespace floret::cuda
