#pragma once

#include <functional>

#include "kernels/cpu/kernel_table.hpp"
#include "runtime/cpu/team.hpp"

namespace floret::runtime::cpu {

using kernels::cpu::KernelTable;
using kernels::cpu::MapView;
using kernels::cpu::Operands;
using kernels::cpu::Quantisation;
using kernels::cpu::Storage;

/// One step of a network, set up for maps at fixed addresses. Running it allocates nothing.
struct Layer {
  std::function<void(Team&)> run;
  std::size_t scratch_bytes = 0;  ///< For each thread
};

constexpr int divided_up(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }
constexpr int rounded_up(int value, int multiple) { return divided_up(value, multiple) * multiple; }

/// Hands out parts of a thread's scratch memory, each on a cache line of its own.
class Scratch {
 public:
  explicit Scratch(std::byte* memory) : next_(memory) {}

  template <class T>
  T* take(std::size_t count) {
    T* part = reinterpret_cast<T*>(next_);
    next_ += bytes_for<T>(count);
    return part;
  }

  template <class T>
  static constexpr std::size_t bytes_for(std::size_t count) {
    return in_whole_lines(count * sizeof(T));
  }

 private:
  std::byte* next_;
};

}  // namespace floret::runtime::cpu
