#pragma once

// The simulated GPU's memory. Like LibTorch's allocator, it hands a freed block straight to the next tensor of the same
// pool and stream, without waiting for the work that used it.

#include <map>
#include <memory>
#include <vector>

namespace floret::simulated {

/// `atomic` accesses may overlap each other.
enum class AccessKind { read, write, atomic };

struct Block {
  /// After each tensor's bytes, and like them filled with ones, which read as NaN or -1.
  static constexpr std::size_t guard_bytes = 64;

  /// A past access, which a later one from another stream must be ordered after.
  struct Use {
    std::size_t begin, end;
    AccessKind kind;
    int stream;
    std::uint64_t tick;
  };

  explicit Block(std::size_t room);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  std::size_t capacity;
  std::byte* bytes;
  std::size_t size = 0;
  bool is_pinned = false, is_live = false;
  int pool = 0, stream = 0;
  std::uint64_t generation = 0;  ///< Counts the tensors that have had it
  std::vector<Use> uses;
};

struct Access {
  std::shared_ptr<Block> block;
  std::size_t begin = 0, end = 0;
  AccessKind kind = AccessKind::read;
};

class Memory {
 public:
  /// Pool 0 is the general one.
  void* allocate(std::size_t size, int pool, int stream);
  void* allocate_pinned(std::size_t size);
  void free(void* address);

  /// The block round an address, live or not; null outside all.
  std::shared_ptr<Block> find(const void* address) const;

  /// Gives up a pool's idle blocks.
  void release(int pool);

  std::int64_t peak_bytes() const { return peak_bytes_; }

 private:
  Block& add_block(std::size_t capacity);

  std::map<const std::byte*, std::shared_ptr<Block>> blocks_;
  std::map<std::tuple<int, int, std::size_t>, std::vector<Block*>> idle_;  ///< By pool, stream and capacity
  std::int64_t reserved_bytes_ = 0, peak_bytes_ = 0;
};

}  // namespace floret::simulated
