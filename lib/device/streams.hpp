#pragma once

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <functional>
#include <optional>

namespace floret::device {

/// The sole use of a GPU stream, and of its side streams, while it lives. Graphs cannot be recorded on the default
/// stream, nor on one that another thread uses. LibTorch caches memory by stream, so a stream that is given back is the
/// next to be leased.
class StreamLease {
 public:
  explicit StreamLease(c10::Device device);
  StreamLease(const StreamLease&) = delete;
  StreamLease& operator=(const StreamLease&) = delete;
  ~StreamLease();

  /// None on the CPU.
  const std::optional<c10::Stream>& stream() const { return stream_; }

 private:
  std::optional<c10::Stream> stream_;
};

/// While it lives, this thread works on a leased stream.
class OwnStream {
 public:
  explicit OwnStream(c10::Device device);

 private:
  StreamLease lease_;
  c10::OptionalStreamGuard guard_;
};

c10::Stream current_stream(c10::Device device);

/// The same stream for the same arguments.
c10::Stream side_stream(c10::Stream main, int number);

/// Marks the work that `stream` has been given so far.
c10::Event event_on(c10::Stream stream);

/// What `waiting` is given from now on starts after what `other` has been given so far. The host does not wait.
void order_after(c10::Stream waiting, c10::Stream other);

/// For a destructor that waits for streams. The wait can fail only after an error that broke the capture or the device,
/// and that error is the one to report.
void wait_in_destructor(const std::function<void()>& wait) noexcept;

}  // namespace floret::device
