#include "dataset/split/partition.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"

namespace floret::dataset {
namespace {

/// The parts' contents under a cost of Σ count² / share, which is least when counts are in proportion to the shares.
/// Up to a constant it is Pearson's χ².
class Balance {
 public:
  Balance(const std::vector<ImageGroup>& groups, const std::vector<double>& shares) {
    const double whole = std::reduce(shares.begin(), shares.end());
    for (const double share : shares) parts_.push_back({share / whole});
    for (const ImageGroup& group : groups) {
      total_.images += group.images;
      for (const auto& [class_id, count] : group.boxes) total_.boxes[class_id] += count;
    }
  }

  /// Adds the group to a part, or with `sign` −1 takes it out, and returns the change of cost.
  double add(const ImageGroup& group, int part, int sign) {
    const double image_weight = 100.0 * total_.boxes.size();
    ImageGroup& held = parts_[part].held;
    const auto change = [sign, share = parts_[part].share](int& count, int step, double total) {
      const auto cost = [&] { return count == 0 ? absence : count / total * count / total / share; };
      const double before = cost();
      count += sign * step;
      return cost() - before;
    };
    double sum = image_weight * change(held.images, group.images, total_.images);
    for (const auto& [class_id, count] : group.boxes)
      sum += change(held.boxes[class_id], count, total_.boxes[class_id]);
    return sum;
  }

  double move(const ImageGroup& group, int from, int to) {
    const double removal = add(group, from, -1);
    return removal + add(group, to, 1);
  }

 private:
  static constexpr double absence = 1e4;

  struct Part {
    double share;
    ImageGroup held;
  };
  std::vector<Part> parts_;
  ImageGroup total_;
};

}  // namespace

std::vector<int> partition_groups(const std::vector<ImageGroup>& groups, const std::vector<double>& shares,
                                  std::uint64_t seed) {
  Balance balance(groups, shares);
  Random random{seed};
  std::vector<int> part_of(groups.size());
  // Deal the groups out in random order, each where it costs least.
  for (const int i : random.permutation(groups.size())) {
    std::vector<double> costs(shares.size());
    for (std::size_t part = 0; part < shares.size(); ++part) {
      costs[part] = balance.add(groups[i], part, 1);
      balance.add(groups[i], part, -1);
    }
    part_of[i] = std::ranges::min_element(costs) - costs.begin();
    balance.add(groups[i], part_of[i], 1);
  }
  // Then try random moves and swaps, and keep those that help.
  constexpr double least_gain = 1e-9;
  constexpr std::size_t trials_per_group = 200;
  for (std::size_t trial = 0; trial < trials_per_group * groups.size(); ++trial) {
    const int a = random.below(groups.size());
    const int b = random.below(groups.size());
    const int from = part_of[a];
    const int to = part_of[b];
    if (from == to) continue;
    const double moved = balance.move(groups[a], from, to);
    if (moved < -least_gain) {
      part_of[a] = to;
    } else if (moved + balance.move(groups[b], to, from) < -least_gain) {
      std::swap(part_of[a], part_of[b]);
    } else {
      balance.move(groups[b], from, to);
      balance.move(groups[a], to, from);
    }
  }
  return part_of;
}

}  // namespace floret::dataset
