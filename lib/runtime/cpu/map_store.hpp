#pragma once

#include "runtime/cpu/executor.hpp"

namespace floret::runtime::cpu {

/// A run of a value's channels. Joining, slicing and upsampling only rearrange parts, and copy nothing.
struct Part {
  Place place;
  int value;               ///< Whose range it has in int8
  bool is_coarse = false;  ///< It is yet to be upsampled
};

/// Knows where each value of a plan lies while the plan is lowered, and adds the steps that bring it into another form.
class MapStore {
 public:
  MapStore(const plan::Plan& plan, const ExecutorOptions& options, Program& program);

  /// A new buffer for a value, which is where the value lies unless it lay somewhere before.
  Place new_place(int value, Storage type);
  /// A new buffer that belongs to no value.
  Place new_buffer(int height, int width, int channels, Storage type, Quantisation quantisation = {});

  bool holds(int value) const { return parts_.contains(value); }
  const std::vector<Part>& parts_of(int value) const { return parts_.at(value); }
  /// For a slice, a concatenation or an upsampling.
  void rearrange(const plan::Node& node);

  /// The value as one map of that type, copied there if it must be. `is_packed` asks for a buffer of its own.
  Place whole(int value, Storage type, bool is_packed = false);
  /// Likewise, in the type that it has.
  Place whole(int value) { return whole(value, parts_of(value).front().place.view.type); }
  /// A part in that type, and still coarse if it was.
  Place converted(const Part& part, Storage type);

 private:
  Quantisation quantisation_of(int value, Storage type) const;
  void add_join(std::vector<Place> parts, const Place& whole);

  const plan::Plan& plan_;
  const plan::ActivationRanges& ranges_;
  KernelTable kernels_;
  Program& program_;
  std::map<int, std::vector<Part>> parts_;
  std::map<std::pair<int, Storage>, Place> copies_;
};

}  // namespace floret::runtime::cpu
