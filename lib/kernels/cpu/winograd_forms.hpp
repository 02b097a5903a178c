#pragma once

// Two ways to make a tile of 4×4 outputs of a 3×3 convolution with fewer multiplications (Lavin and Gray, 2016). A
// patch of inputs is transformed, multiplied by a matrix of transformed weights at each position, and transformed back.

#include <array>

namespace floret::kernels::cpu {

inline constexpr int tile_side = 4;
inline constexpr int tile_pixels = tile_side * tile_side;
inline constexpr int winograd_taps = 9;

/// Positions that one product covers. Each of a tile's `rows` has a position for each of the `matrices`.
struct PositionGroup {
  int first_position;
  int first_matrix;
  int rows;
  int matrices;
};

/// F(4, 3) along each axis, at the points 0, ±1, ±2 and ∞. It takes 36 multiplications for 144.
struct UnitStrideForm {
  static constexpr int stride = 1;
  static constexpr int side = 6;
  static constexpr int matrices = 36;
  static constexpr std::array<PositionGroup, 1> groups{{{0, 0, 1, 36}}};
  /// G: each point's share of the three taps.
  static constexpr std::array<std::array<float, 3>, 6> weight_transform{{{1 / 4.F, 0, 0},
                                                                         {-1 / 6.F, -1 / 6.F, -1 / 6.F},
                                                                         {-1 / 6.F, 1 / 6.F, -1 / 6.F},
                                                                         {1 / 24.F, 1 / 12.F, 1 / 6.F},
                                                                         {1 / 24.F, -1 / 12.F, 1 / 6.F},
                                                                         {0, 0, 1}}};

  static constexpr int position(int x, int y) { return x * side + y; }
  /// A matrix's rows of `weight_transform`, along x and along y.
  static constexpr std::array<int, 2> points(int matrix) { return {matrix / side, matrix % side}; }

  /// The most by which the transform can magnify the range of the inputs.
  static constexpr float gain(int matrix) {
    constexpr std::array<float, side> gains{10, 10, 10, 6, 6, 10};  // the sums of magnitudes in Bᵀ's rows
    constexpr int uncancelled = side + 1;                           // at every other position, the terms' signs balance
    return gains[matrix / side] * gains[matrix % side] / (matrix == uncancelled ? 1 : 2);
  }
};

/// At stride 2, a row's five odd inputs meet the outer taps, by F(4, 2) at the points 0, ±1, 2 and ∞. Its four even
/// inputs meet the middle tap as they are, and so share their weights. It takes 81 multiplications for 144.
struct DoubleStrideForm {
  static constexpr int stride = 2;
  static constexpr int odd = 5;
  static constexpr int side = odd + tile_side;
  static constexpr int matrices = 36;
  /// Odd along both axes, along one, and along neither.
  static constexpr std::array<PositionGroup, 3> groups{{{0, 0, 1, 25}, {25, 25, 4, 10}, {65, 35, 16, 1}}};
  static constexpr std::array<std::array<float, 3>, 6> weight_transform{
      {{1 / 2.F, 0, 0}, {-1 / 2.F, 0, -1 / 2.F}, {-1 / 6.F, 0, 1 / 6.F}, {1 / 6.F, 0, 1 / 3.F}, {0, 0, 1}, {0, 1, 0}}};

  static constexpr int position(int x, int y) {
    if (x < odd && y < odd) return x * odd + y;
    if (x < odd) return groups[1].first_position + (y - odd) * groups[1].matrices + x;
    if (y < odd) return groups[1].first_position + (x - odd) * groups[1].matrices + odd + y;
    return groups[2].first_position + (x - odd) * tile_side + y - odd;
  }

  static constexpr std::array<int, 2> points(int matrix) {
    if (matrix < groups[1].first_matrix) return {matrix / odd, matrix % odd};
    const int later = matrix - groups[1].first_matrix;
    if (later < odd) return {later, odd};
    return {odd, later - odd};
  }

  static constexpr float gain(int matrix) {
    constexpr std::array<float, odd + 1> gains{6, 4, 6, 2, 6, 1};
    return gains[points(matrix)[0]] * gains[points(matrix)[1]];
  }
};

template <class Form>
inline constexpr int positions_of = Form::side * Form::side;

/// How much of each tap goes into a transformed matrix: G ⊗ G.
template <class Form>
constexpr std::array<float, winograd_taps> tap_shares(int matrix) {
  const auto [x, y] = Form::points(matrix);
  std::array<float, winograd_taps> shares{};
  for (int tap = 0; tap < winograd_taps; ++tap)
    shares[tap] = Form::weight_transform[y][tap / 3] * Form::weight_transform[x][tap % 3];
  return shares;
}

template <class Form>
constexpr PositionGroup group_of(int position) {
  PositionGroup found = Form::groups[0];
  for (const PositionGroup& group : Form::groups)
    if (group.first_position <= position) found = group;
  return found;
}

}  // namespace floret::kernels::cpu
