#include "train/anchors.hpp"

#include "core/json.hpp"
#include "core/log.hpp"
#include "core/random.hpp"
#include "loss/v5_loss.hpp"

namespace floret::training {
namespace {

using Extent = Anchors::value_type;

float best_ratio(const Extent& size, const Anchors& anchors) {
  float best = INFINITY;
  for (const Extent& anchor : anchors) best = std::min(best, loss::anchor_ratio(size, anchor));
  return best;
}

double anchor_fitness(const Anchors& sizes, const Anchors& anchors) {
  double sum = 0;
  for (const Extent& size : sizes)
    if (const float ratio = best_ratio(size, anchors); ratio < loss::anchor_ratio_limit) sum += 1 / ratio;
  return sum;
}

void sort_by_area(Anchors& sizes) {
  std::ranges::stable_sort(sizes, {}, [](const Extent& size) { return size[0] * size[1]; });
}

/// Starts from even quantiles of `sizes`, which is sorted by area.
Anchors cluster_sizes(const Anchors& sizes, std::size_t count) {
  Anchors centres(count);
  for (std::size_t k = 0; k < count; ++k) centres[k] = sizes[(2 * k + 1) * sizes.size() / (2 * count)];
  for (int round = 0; round < 30; ++round) {
    std::vector<std::array<double, 3>> sums(count);
    for (const Extent& size : sizes) {
      const auto distance = [&](const Extent& centre) { return loss::anchor_ratio(size, centre); };
      auto& sum = sums[std::ranges::min_element(centres, {}, distance) - centres.begin()];
      sum = {sum[0] + std::log(size[0]), sum[1] + std::log(size[1]), sum[2] + 1};
    }
    for (std::size_t k = 0; k < count; ++k)
      for (const int axis : {0, 1})
        if (sums[k][2] > 0) centres[k][axis] = std::exp(sums[k][axis] / sums[k][2]);
  }
  return centres;
}

}  // namespace

double anchor_recall(const Anchors& sizes, const Anchors& anchors) {
  const auto is_matched = [&](const Extent& size) { return best_ratio(size, anchors) < loss::anchor_ratio_limit; };
  return static_cast<double>(std::ranges::count_if(sizes, is_matched)) / sizes.size();
}

Anchors fit_anchors(const Anchors& sizes, std::size_t count) {
  // Augmentation zooms the labels, so they are spread a little; this also separates labels that all have one size.
  Random random{0};
  Anchors sample(4096);
  for (Extent& size : sample) {
    const double zoom = random.uniform(0.8, 1.25);
    size = sizes[random.below(sizes.size())];
    for (float& side : size) side = std::max(side * zoom, 2.0);
  }
  sort_by_area(sample);

  Anchors best = cluster_sizes(sample, count);
  double best_fitness = anchor_fitness(sample, best);
  for (int trial = 0; trial < 1000; ++trial) {
    Anchors changed = best;
    for (float& side : changed[random.below(count)]) side *= std::exp(random.normal(0, 0.1));
    if (const double fitness = anchor_fitness(sample, changed); fitness > best_fitness)
      best = changed, best_fitness = fitness;
  }
  for (Extent& anchor : best)
    for (float& side : anchor) side = std::round(4 * side) / 4;
  sort_by_area(best);
  return best;
}

Anchors choose_anchors(const Anchors& sizes, const Anchors& current, bool placeholder) {
  const double recall = anchor_recall(sizes, current);
  if (placeholder || recall <= 0.98) {
    Anchors fitted = fit_anchors(sizes, current.size());
    if (const double new_recall = anchor_recall(sizes, fitted); placeholder || new_recall > recall) {
      log_info(fmt::format("Fitted anchors, which reach {:.1f}% of the labels where the others reached {:.1f}%: {}",
                           100 * new_recall, 100 * recall, to_text(fitted)));
      return fitted;
    }
  }
  log_info(fmt::format("The anchors reach {:.1f}% of the labels", 100 * recall));
  return current;
}

}  // namespace floret::training
