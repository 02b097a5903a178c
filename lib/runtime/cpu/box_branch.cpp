#include "runtime/cpu/box_branch.hpp"

#include <algorithm>

namespace floret::runtime::cpu {

BoxBranch::BoxBranch(int width, int height, std::vector<int> radii)
    : width_(width), height_(height), radii_(std::move(radii)), cells_(radii_.size()), is_needed_(width * height) {
  for (std::vector<int>& cells : cells_) cells.reserve(is_needed_.size());
}

void BoxBranch::demand(std::span<const int> cells) {
  if (cells_.empty()) return;
  cells_.back().assign(cells.begin(), cells.end());
  for (std::size_t conv = cells_.size() - 1; conv > 0; --conv) {
    const int radius = radii_[conv];
    std::ranges::fill(is_needed_, 0);
    for (const int cell : cells_[conv]) {
      const int left = std::max(cell % width_ - radius, 0);
      const int right = std::min(cell % width_ + radius, width_ - 1);
      for (int y = std::max(cell / width_ - radius, 0); y <= std::min(cell / width_ + radius, height_ - 1); ++y)
        std::fill_n(&is_needed_[y * width_ + left], right - left + 1, 1);
    }
    std::vector<int>& needed = cells_[conv - 1];
    needed.clear();
    for (int cell = 0; cell < width_ * height_; ++cell)
      if (is_needed_[cell]) needed.push_back(cell);
  }
}

}  // namespace floret::runtime::cpu
