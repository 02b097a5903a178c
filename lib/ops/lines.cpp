#include "ops/lines.hpp"

#include "ops/recorder.hpp"

namespace floret::ops {

bool takes_kernels(const Tensor& map) {
  return PathScope::current() != Path::plain && !Recorder::current() &&
         (map.scalar_type() == at::kFloat || map.scalar_type() == at::kBFloat16);
}

std::int64_t pixel_pitch(const Tensor& map) {
  for (const int axis : {3, 2, 0})  // the stride of an axis of length 1 means nothing
    if (map.size(axis) > 1) return map.stride(axis);
  return map.size(1);
}

Tensor with_pixel_pitch(const Tensor& map) {
  std::int64_t step = pixel_pitch(map);
  bool is_regular = map.stride(1) == 1 || map.size(1) == 1;
  for (const int axis : {3, 2, 0}) {
    is_regular &= map.size(axis) == 1 || map.stride(axis) == step;
    step *= map.size(axis);
  }
  return is_regular ? map : from_nhwc(to_nhwc(map).contiguous());
}

}  // namespace floret::ops
