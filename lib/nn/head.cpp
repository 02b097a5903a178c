#include "nn/head.hpp"

#include <span>

#include "core/error.hpp"

namespace floret::nn {

Head::Head(const std::vector<HeadInput>& inputs, const plan::HeadLayout& layout) : layout_(layout) {
  for (const HeadInput& input : inputs) strides_.push_back(input.stride);
  if (strides_.size() > kernels::CellGrid::max_levels ||
      std::ranges::adjacent_find(strides_, std::greater_equal{}) != strides_.end())
    reject("model.layers: the head takes at most {} maps, listed fine to coarse", kernels::CellGrid::max_levels);
}

kernels::CellGrid Head::grid_of(const std::vector<Tensor>& maps) const {
  return cell_grid(maps[0].size(3) * strides_[0], maps[0].size(2) * strides_[0], strides_);
}

Tensor Head::rows_of(const Tensor& map, std::int64_t columns) {
  return ops::to_nhwc(map).reshape({map.size(0), -1, columns});
}

double Head::cells_at_640(int stride) { return std::pow(640.0 / stride, 2); }

kernels::CellGrid cell_grid(int width, int height, const std::vector<int>& strides) {
  kernels::CellGrid grid{};
  for (const int stride : strides) {
    grid.levels[grid.level_count++] = {grid.cell_count, width / stride, height / stride, stride};
    grid.cell_count += (width / stride) * (height / stride);
  }
  return grid;
}

Tensor cell_points(const kernels::CellGrid& grid, at::Device device) {
  // Made on the device, since a CUDA graph cannot record a copy from pageable memory.
  const auto options = at::TensorOptions(at::kFloat).device(device);
  Tensor points = at::empty({grid.cell_count, 3}, options);
  for (const auto& level : std::span(grid.levels, grid.level_count)) {
    const Tensor cells = points.narrow(0, level.first, level.width * level.height).view({level.height, level.width, 3});
    cells.select(2, 0).copy_(at::arange(0.5, level.width, options));
    cells.select(2, 1).copy_(at::arange(0.5, level.height, options).unsqueeze(1));
    cells.select(2, 2).fill_(level.stride);
  }
  return points;
}

}  // namespace floret::nn
