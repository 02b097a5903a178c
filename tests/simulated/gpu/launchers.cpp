// floret's own kernels on the simulated GPU. The build makes a misaligned access here trap, as it does on a GPU.

#include <c10/util/Type.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "kernels/cuda/kernel_list.hpp"
#include "simulated/gpu/machine.hpp"

namespace floret::simulated {
namespace {

/// Takes the turns of each step backwards, so that a kernel which depends on their order differs from the CPU's.
struct ReversedBlock : kernels::SerialBlock {
  template <class Step>
  void for_each(int count, const Step& step) const {
    for (int i = count - 1; i >= 0; --i) step(i);
  }
};

/// Those that several streams run at once on the same counters.
template <class Kernel>
constexpr bool shares_counters = std::is_same_v<Kernel, kernels::ListCells>;
template <class T>
constexpr bool shares_counters<kernels::ScorePredictions<T>> = true;

bool is_host_address(const void* address) {
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  const auto* page = static_cast<const char*>(address) - reinterpret_cast<std::uintptr_t>(address) % page_size;
  unsigned char is_resident = 0;
  return mincore(const_cast<char*>(page), 1, &is_resident) == 0;
}

/// Takes each word of a kernel's arguments that is an address for a read of one byte there.
std::vector<Access> accesses_in(const std::vector<const void*>& words, const std::string& name) {
  const Locked machine;
  std::vector<Access> accesses;
  for (const void* word : words) {
    const std::shared_ptr<Block> block = machine->memory.find(word);
    if (block ? block->is_pinned : is_host_address(word))
      machine->fault(name + " mixes a host address with the device's");
    if (!block) continue;
    if (!block->is_live) machine->fault(name + " uses a stale address");
    const std::size_t offset = static_cast<const std::byte*>(word) - block->bytes;
    accesses.push_back({block, offset, offset + 1});
  }
  return accesses;
}

/// Runs a kernel, and returns what it changed from each address on.
std::vector<Access> writes_of(const std::vector<Access>& pointers, const std::function<void()>& run) {
  std::vector<std::vector<std::byte>> before;
  for (const Access& pointer : pointers) {
    Locked()->will_write(pointer.block);
    before.emplace_back(pointer.block->bytes + pointer.begin, pointer.block->bytes + pointer.block->capacity);
  }
  run();
  std::vector<Access> writes;
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const std::byte* now = pointers[i].block->bytes + pointers[i].begin;
    if (std::memcmp(before[i].data(), now, before[i].size()) == 0) continue;
    const std::size_t first = std::mismatch(before[i].begin(), before[i].end(), now).second - now;
    std::size_t end = before[i].size();
    while (before[i][end - 1] == now[end - 1]) --end;
    writes.push_back({pointers[i].block, pointers[i].begin + first, pointers[i].begin + end, AccessKind::write});
  }
  return writes;
}

/// Moves each result along by 16 bytes, as a wrong index would.
void misplace(const std::vector<Access>& writes) {
  constexpr std::size_t shift = 16;
  for (const Access& write : writes) {
    const std::size_t begin = write.begin / shift * shift;
    std::byte* first = write.block->bytes + begin;
    if (write.end - begin > shift) std::memmove(first + shift, first, (write.end - begin - shift) / shift * shift);
  }
}

void launch_kernel(const std::string& name, const std::vector<const void*>& words, bool is_atomic,
                   const std::function<void()>& run) {
  const Locked machine;
  if (is_sabotaged("crash", name)) std::raise(SIGSEGV);
  Launch launch{name, accesses_in(words, name), run};
  const std::vector<Access> writes = writes_of(launch.accesses, run);
  for (const Access& write : writes) {
    if (write.end > write.block->size) machine->fault(name + " writes beyond its tensor");
    launch.accesses.push_back(write);
  }
  for (Access& access : launch.accesses)
    if (is_atomic) access.kind = AccessKind::atomic;
  if (is_sabotaged("wrong", name)) {
    misplace(writes);
    launch.repeat = [run, writes] {
      run();
      misplace(writes);
    };
  }
  machine->submit(std::move(launch));
}

template <class Kernel>
void launch_kernel(Kernel kernel, const std::function<void()>& run) {
  constexpr std::size_t most_argument_bytes = 4096;
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) < most_argument_bytes);
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&kernel);
#endif
  std::vector<const void*> words(sizeof kernel / sizeof(void*));
  std::memcpy(static_cast<void*>(words.data()), &kernel, words.size() * sizeof(void*));
  launch_kernel(c10::demangle_type<Kernel>(), words, shares_counters<Kernel>, run);
}

}  // namespace
}  // namespace floret::simulated

namespace floret::kernels::cuda {

template <class Kernel>
void for_each_item(std::int64_t count, const Kernel& kernel) {
  simulated::launch_kernel(kernel, [=] {
    for (std::int64_t item = count - 1; item >= 0; --item) kernel(item);
  });
}

template <class Kernel>
void for_each_block(std::int64_t count, const Kernel& kernel) {
  simulated::launch_kernel(kernel, [=] {
    for (auto index = static_cast<int>(count) - 1; index >= 0; --index) {
      typename Kernel::Shared shared;
      std::memset(static_cast<void*>(&shared), 0xff, sizeof shared);
      kernel(simulated::ReversedBlock{{index}}, shared);
    }
  });
}

FLORET_KERNELS
FLORET_UNFUSED_KERNELS

}  // namespace floret::kernels::cuda
