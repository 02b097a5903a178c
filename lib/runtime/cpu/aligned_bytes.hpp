#pragma once

#include <cstddef>
#include <memory>

namespace floret::runtime::cpu {

inline constexpr std::size_t cache_line_bytes = 64;

constexpr std::size_t in_whole_lines(std::size_t bytes) {
  return (bytes + cache_line_bytes - 1) / cache_line_bytes * cache_line_bytes;
}

/// Zeroed memory that starts on a cache line.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(std::size_t bytes);

  std::byte* data() const { return first_; }

 private:
  std::shared_ptr<void> memory_;
  std::byte* first_ = nullptr;
};

}  // namespace floret::runtime::cpu
