#include "simulated/gpu/memory.hpp"

#include <cstring>
#include <new>

namespace floret::simulated {
namespace {

constexpr std::size_t block_alignment = 512;

std::size_t capacity_for(std::size_t size) {
  return (size + Block::guard_bytes + block_alignment - 1) / block_alignment * block_alignment;
}

void* hand_out(Block& block, std::size_t size) {
  block.size = size;
  block.is_live = true;
  ++block.generation;
  return std::memset(block.bytes, 0xff, block.capacity);
}

}  // namespace

Block::Block(std::size_t room)
    : capacity(room), bytes(static_cast<std::byte*>(operator new(room, std::align_val_t{block_alignment}))) {}

Block::~Block() { operator delete(bytes, std::align_val_t{block_alignment}); }

Block& Memory::add_block(std::size_t capacity) {
  const auto block = std::make_shared<Block>(capacity);
  blocks_[block->bytes] = block;
  return *block;
}

void* Memory::allocate(std::size_t size, int pool, int stream) {
  std::vector<Block*>& idle = idle_[{pool, stream, capacity_for(size)}];
  if (idle.empty()) {
    Block& block = add_block(capacity_for(size));
    block.pool = pool;
    block.stream = stream;
    idle.push_back(&block);
    reserved_bytes_ += block.capacity;
    peak_bytes_ = std::max(peak_bytes_, reserved_bytes_);
  }
  Block& block = *idle.back();
  idle.pop_back();
  return hand_out(block, size);
}

void* Memory::allocate_pinned(std::size_t size) {
  Block& block = add_block(capacity_for(size));
  block.is_pinned = true;
  return hand_out(block, size);
}

void Memory::free(void* address) {
  const std::shared_ptr<Block> block = find(address);
  block->is_live = false;
  if (block->is_pinned)
    blocks_.erase(block->bytes);
  else
    idle_[{block->pool, block->stream, block->capacity}].push_back(block.get());
}

std::shared_ptr<Block> Memory::find(const void* address) const {
  const auto* byte = static_cast<const std::byte*>(address);
  auto after = blocks_.upper_bound(byte);
  if (after == blocks_.begin()) return nullptr;
  const std::shared_ptr<Block>& block = (--after)->second;
  return byte < block->bytes + block->capacity ? block : nullptr;
}

void Memory::release(int pool) {
  for (auto& [key, idle] : idle_) {
    if (std::get<0>(key) != pool) continue;
    for (const Block* block : idle) {
      reserved_bytes_ -= block->capacity;
      blocks_.erase(block->bytes);
    }
    idle.clear();
  }
}

}  // namespace floret::simulated
