#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace floret::runtime::cpu {

/// The cells at which each convolution of a head's box branch must be evaluated, for the boxes of a few cells.
class BoxBranch {
 public:
  /// `radii` say how far each convolution reaches, from the first to the last.
  BoxBranch(int width, int height, std::vector<int> radii);

  /// The list keeps its address.
  const std::vector<int>* cells_of(int conv) const { return &cells_[conv]; }
  /// Fills the lists, in ascending order. It allocates nothing.
  void demand(std::span<const int> cells);

 private:
  int width_;
  int height_;
  std::vector<int> radii_;
  std::vector<std::vector<int>> cells_;
  std::vector<std::uint8_t> is_needed_;
};

}  // namespace floret::runtime::cpu
