#include "simulated/gpu/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace floret::simulated {
namespace {

struct GuardedMachine {
  std::recursive_mutex mutex;
  Machine machine;
};

/// Never destroyed, since static tensors outlive it.
GuardedMachine& guarded_machine() {
  static auto* const instance = new GuardedMachine;
  return *instance;
}

void merge(Clock& clock, const Clock& other) {
  for (const auto& [stream, tick] : other) clock[stream] = std::max(clock[stream], tick);
}

}  // namespace

Locked::Locked() : lock_(guarded_machine().mutex) {}

Machine* Locked::operator->() const { return &guarded_machine().machine; }

ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

void Machine::fault(const std::string& what) {
  if (!fault_log) {
    fmt::print(stderr, "fault on the simulated GPU: {}\n", what);
    std::abort();
  }
  if (Recording* recording = own_recording()) recording->is_valid = false;
  fault_log->text += what + '\n';
  throw std::runtime_error(what);
}

int Machine::new_stream() {
  ++counts.streams;
  streams_.emplace_back();
  return static_cast<int>(streams_.size()) - 1;
}

Event Machine::record_event(int stream) { return {streams_[stream].clock, streams_[stream].recording}; }

void Machine::wait_for_event(int stream, const Event& event) {
  Stream& waiting = streams_[stream];
  if (event.recording && !event.recording->is_open) fault("a wait for an event of a capture that is over");
  if (waiting.recording && waiting.recording != event.recording) fault("a capture waits for work outside it");
  if (event.recording) {
    waiting.recording = event.recording;
    event.recording->streams.insert(stream);
  }
  merge(waiting.clock, event.clock);
}

void Machine::synchronise(int stream, const std::string& why) {
  if (streams_[stream].recording || own_recording()) fault("a wait inside a capture, for " + why);
  ++counts.waits;
  merge(host_, streams_[stream].clock);
  std::erase_if(deliveries_, [&](const Delivery& delivery) {
    const bool is_due = delivery.tick <= host_[delivery.stream];
    if (is_due) delivery.deliver();
    return is_due;
  });
}

Recording* Machine::own_recording() const {
  for (const Stream& stream : streams_)
    if (stream.recording && stream.recording->thread == std::this_thread::get_id()) return stream.recording.get();
  return nullptr;
}

void Machine::require_no_capture(const std::string& what) {
  if (std::ranges::any_of(streams_, [](const Stream& stream) { return bool(stream.recording); }))
    fault(what + " during a capture");
}

void Machine::use_library(const std::string& name) {
  if (!this_thread().has_library_handles) require_no_capture("a thread makes its library handles for " + name);
  this_thread().has_library_handles = true;
}

void Machine::will_write(const std::shared_ptr<Block>& block) {
  if (Recording* recording = own_recording())
    recording->overwritten.try_emplace(block, block->bytes, block->bytes + block->capacity);
}

void Machine::submit(Launch launch) {
  const int stream = this_thread().stream;
  Recording* recording = streams_[stream].recording.get();
  if (recording != own_recording())
    fault(launch.name +
          (recording ? " joins another thread's capture" : " is on a stream outside its thread's capture"));
  order(launch, stream);
  if (!recording) return count(launch.cost);
  Recording::Step& step = recording->steps.emplace_back(Recording::Step{std::move(launch)});
  for (const Access& access : step.launch.accesses) step.generations.push_back(access.block->generation);
}

void Machine::on_next_wait(std::function<void()> deliver) {
  const int stream = this_thread().stream;
  if (!own_recording()) deliveries_.push_back({stream, streams_[stream].clock[stream], std::move(deliver)});
}

void Machine::order(const Launch& launch, int stream) {
  merge(streams_[stream].clock, host_);
  ++streams_[stream].clock[stream];
  for (const Access& access : launch.accesses)
    if (!access.block->is_pinned) check_race(access, stream, launch.name);
}

void Machine::check_race(const Access& access, int stream, const std::string& name) {
  Clock& clock = streams_[stream].clock;
  std::vector<Block::Use>& uses = access.block->uses;
  for (const Block::Use& use : uses) {
    const bool overlaps = use.begin < access.end && access.begin < use.end;
    const bool conflicts = use.kind != access.kind || use.kind == AccessKind::write;
    if (overlaps && conflicts && use.tick > clock[use.stream])
      fault(fmt::format("a race: {} on stream {} is not ordered after stream {}", name, stream, use.stream));
  }
  std::erase_if(uses, [&](const Block::Use& use) {
    const bool is_covered = use.begin >= access.begin && use.end <= access.end;
    const bool is_superseded = access.kind == AccessKind::write || (use.stream == stream && use.kind == access.kind);
    return (is_covered && is_superseded) || use.tick <= host_[use.stream];
  });
  uses.push_back({access.begin, access.end, access.kind, stream, clock[stream]});
}

void Machine::count(const Counts& cost) {
  counts.launches += cost.launches;
  counts.uploads += cost.uploads;
  counts.downloads += cost.downloads;
  counts.uploaded_bytes += cost.uploaded_bytes;
  counts.downloaded_bytes += cost.downloaded_bytes;
}

void Machine::begin_capture(int stream) {
  if (stream == 0) fault("a capture on the default stream");
  if (streams_[stream].recording) fault("a capture on a stream that is still capturing");
  streams_[stream].recording = std::make_shared<Recording>(Recording{
      .origin = stream, .pool = this_thread().pool, .thread = std::this_thread::get_id(), .streams = {stream}});
}

std::shared_ptr<Recording> Machine::end_capture(int stream) {
  std::shared_ptr<Recording> recording = streams_[stream].recording;
  if (!recording || recording->origin != stream) fault("a capture is ended on a stream that did not begin it");
  bool is_joined = true;
  for (const int other : recording->streams) {
    is_joined &= streams_[other].clock[other] <= streams_[stream].clock[other];
    streams_[other].recording = nullptr;
  }
  for (const int other : recording->streams) merge(streams_[stream].clock, streams_[other].clock);
  for (const auto& [block, bytes] : std::exchange(recording->overwritten, {}))
    if (std::memcmp(block->bytes, bytes.data(), bytes.size()) != 0) std::ranges::copy(bytes, block->bytes);
  recording->is_open = false;
  if (!recording->is_valid) throw std::runtime_error("the capture was invalidated by an earlier error");
  if (!is_joined) fault("a capture ends with a stream left unjoined");
  ++counts.captures;
  return recording;
}

void Machine::replay(const Recording& recording, int stream) {
  if (streams_[stream].recording) fault("a replay inside a capture");
  ++counts.replays;
  const int outer_stream = std::exchange(this_thread().stream, stream);
  for (const auto& [launch, generations] : recording.steps) {
    for (std::size_t i = 0; i < generations.size(); ++i) {
      const Block& block = *launch.accesses[i].block;
      const bool is_working_memory = recording.pool != 0 && block.pool == recording.pool;
      if (!is_working_memory && (!block.is_live || block.generation != generations[i]))
        fault("a replay of " + launch.name + " uses a stale address");
    }
    order(launch, stream);
    launch.repeat();
    count(launch.cost);
  }
  this_thread().stream = outer_stream;
}

bool is_sabotaged(const std::string& kind, const std::string& name) {
  const char* variable = std::getenv("FLORET_SIMULATED_FAULT");
  const std::string wanted = variable ? variable : "";
  if (wanted == kind) return true;
  return wanted.starts_with(kind + ':') && name.find(wanted.substr(kind.size() + 1)) != std::string::npos;
}

Counts take_counts() { return std::exchange(Locked()->counts, {}); }

void set_free_bytes(std::int64_t bytes) { Locked()->free_bytes = bytes; }

FaultLog::FaultLog() { Locked()->fault_log = this; }

FaultLog::~FaultLog() { Locked()->fault_log = nullptr; }

}  // namespace floret::simulated
