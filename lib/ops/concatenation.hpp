#pragma once

#include "device/runtime.hpp"

namespace floret::ops {

/// A concatenation whose parts can be written where they belong, on the tuned training path.
class Concatenation {
 public:
  /// Of maps like `map`, with `channels` in all.
  Concatenation(const Tensor& map, std::int64_t channels, bool training);

  /// The place of some channels, which the caller must then fill through an Epilogue. Undefined on the plain path,
  /// and where a kernel could not write there.
  Tensor claim(std::int64_t first, std::int64_t count);

  /// Takes all the parts in order, and copies those whose place was not claimed.
  Tensor join(const std::vector<Tensor>& parts) const;

 private:
  Tensor whole_;
  std::vector<bool> is_claimed_;
};

}  // namespace floret::ops
