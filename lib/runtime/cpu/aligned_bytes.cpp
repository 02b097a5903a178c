#include "runtime/cpu/aligned_bytes.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace floret::runtime::cpu {

AlignedBytes::AlignedBytes(std::size_t bytes) {
  // Huge pages spare the processor's address cache, and fill much faster than small ones.
  constexpr std::size_t huge_page_bytes = 2U << 20U;
  const std::size_t alignment = bytes >= 2 * huge_page_bytes ? huge_page_bytes : cache_line_bytes;
  std::size_t room = bytes + alignment;
  void* start = std::calloc(room, 1);  // which leaves fresh pages untouched
  if (!start) throw std::bad_alloc();
  memory_ = {start, std::free};
  first_ = static_cast<std::byte*>(std::align(alignment, bytes, start, room));
  if (alignment == huge_page_bytes) madvise(first_, bytes, MADV_HUGEPAGE);
}

}  // namespace floret::runtime::cpu
