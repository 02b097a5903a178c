#pragma once

#include "eval/cpu/primitives.hpp"

namespace floret::eval::cpu {

/// A map in one of a program's buffers, before those have addresses.
struct Place {
  int buffer = 0;
  int first = 0;  ///< Its first channel there
  MapView view;

  Place channels(int from, int count, Quantisation quantisation) const;
};

/// A list of kernels over buffers. Buffers that are never live together share memory, which keeps it in the cache.
class Program {
 public:
  /// A new dense buffer.
  Place allocate(MapView view);
  void add_step(Kernel kernel, std::vector<Place> places);

  /// Gives the buffers their addresses. The input is live before the first step, and the outputs after the last.
  void link(const Place& input, const std::vector<Place>& outputs);
  MapView view(const Place& place) const;

  void run() const;

 private:
  struct Buffer {
    std::int64_t bytes = 0, offset = 0;
    int first_step = std::numeric_limits<int>::max(), last_step = -1;
  };
  struct Step {
    Kernel kernel;
    std::vector<Place> places;
    std::vector<MapView> views;
  };

  void mark_live(const Place& place, int step);

  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  Tensor memory_;
};

}  // namespace floret::eval::cpu
