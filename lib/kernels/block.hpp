#pragma once

// A block kernel is a functor whose GPU threads work together. It has `threads`, a struct `Shared` for the memory that
// they share, and `operator()(const Block&, Shared&)`. Every thread runs that operator, so outside the block's steps it
// may only compute values that are the same in all of them, and may write nothing. Each step waits for all threads
// before and after it.

#include <algorithm>
#include <cstdint>
#include <functional>

namespace floret::kernels {

inline constexpr int most_sorted_keys = 512;

/// A block as the CPU runs it, on one thread.
struct SerialBlock {
  int index;

  /// The turns of one step run in no order, so none may touch what another writes.
  template <class Step>
  void for_each(int count, const Step& step) const {
    for (int i = 0; i < count; ++i) step(i);
  }

  /// `combine` must give the same result in any order.
  template <class Value, class Combine, class ValueOf>
  Value reduce(int count, Value neutral, const Combine& combine, const ValueOf& value_of) const {
    Value result = neutral;
    for (int i = 0; i < count; ++i) result = combine(result, value_of(i));
    return result;
  }

  /// Calls `take(i, how many were chosen before it)` for each that is chosen. Returns how many are.
  template <class IsChosen, class Take>
  int select(int count, const IsChosen& is_chosen, const Take& take) const {
    int chosen = 0;
    for (int i = 0; i < count; ++i) {
      if (!is_chosen(i)) continue;
      take(i, chosen);
      ++chosen;
    }
    return chosen;
  }

  /// At most `most_sorted_keys`.
  static void sort_descending(std::uint64_t* keys, int count) { std::sort(keys, keys + count, std::greater{}); }
};

}  // namespace floret::kernels
