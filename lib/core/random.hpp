#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

namespace floret::inline core {

/// A random stream named by a few integers, such as {seed, epoch, sample}. Streams are independent, so results do not
/// depend on which thread draws them. The standard distributions are avoided because their values differ by library.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> name) {
    for (const std::uint64_t part : name) state_ = bits() ^ part;
  }

  /// SplitMix64 (Steele, Lea and Flood, 2014).
  std::uint64_t bits() {
    state_ += 0x9e3779b97f4a7c15U;
    std::uint64_t z = state_;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
  }

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53;
  }

  /// In [0, count).
  int below(std::size_t count) { return static_cast<int>(bits() % count); }

  bool chance(double probability) { return uniform() < probability; }

  double normal(double mean = 0, double deviation = 1) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return mean + deviation * radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// 0 … count − 1 in random order.
  std::vector<int> permutation(std::size_t count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
    return order;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace floret::inline core
