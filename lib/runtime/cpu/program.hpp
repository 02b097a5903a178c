#pragma once

#include <limits>
#include <span>

#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

/// A map in one of a program's buffers, before those have addresses.
struct Place {
  int buffer = 0;
  int first = 0;  ///< Its first channel there
  MapView view;

  Place channels(int from, int count) const;
};

/// Gets the maps of a step's places, in their order.
using MakeLayer = std::function<Layer(std::span<const MapView>)>;

/// A list of layers over the buffers of one arena. Buffers that are never live together share memory, which keeps it in
/// the cache.
class Program {
 public:
  /// A new buffer for `view`, whose pitch must be set.
  Place allocate(const MapView& view);
  /// Returns the step's number.
  int add_step(std::vector<Place> places, MakeLayer make);
  int step_count() const { return static_cast<int>(steps_.size()); }

  /// Gives the buffers their addresses and makes the layers. The outputs stay live after the last step. Throws
  /// InputError if the arena would be absurdly large.
  void link(const std::vector<Place>& outputs, int threads);
  MapView view(const Place& place) const;

  /// Runs the steps from `first` to before `end`.
  void run(int first, int end);

 private:
  struct Buffer {
    std::int64_t bytes = 0;
    std::int64_t offset = 0;
    int first_step = std::numeric_limits<int>::max();
    int last_step = -1;
  };
  struct Step {
    std::vector<Place> places;
    MakeLayer make;
    Layer layer;
  };

  void mark_live(const Place& place, int step);
  std::int64_t lay_out_buffers();

  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  AlignedBytes arena_;
  std::unique_ptr<Team> team_;
};

}  // namespace floret::runtime::cpu
