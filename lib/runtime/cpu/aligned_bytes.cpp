#include "runtime/cpu/aligned_bytes.hpp"

#include <sys/mman.h>

#include <new>

namespace floret::runtime::cpu {

AlignedBytes::AlignedBytes(std::size_t bytes) {
  // Huge pages spare the processor's address cache, and fill much faster than small ones.
  constexpr std::size_t huge_page_bytes = 2U << 20U;
  std::size_t room = bytes + (bytes >= huge_page_bytes ? huge_page_bytes : cache_line_bytes);
  void* start = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  memory_ = {start, [room](void* mapping) { munmap(mapping, room); }};
  if (bytes >= huge_page_bytes) madvise(std::align(huge_page_bytes, bytes, start, room), bytes, MADV_HUGEPAGE);
  first_ = static_cast<std::byte*>(start);
}

}  // namespace floret::runtime::cpu
