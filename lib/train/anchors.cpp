#include "train/anchors.hpp"

#include "core/json.hpp"
#include "core/log.hpp"
#include "core/random.hpp"
#include "loss/v5_loss.hpp"

namespace floret::training {
namespace {

/// Anchors that reach more of the labels than this are kept, as upstream keeps them.
constexpr double enough_recall = 0.98;

// Fitting. Augmentation zooms the labels, so a sample of them is spread a little, which also separates labels that all
// have one size. k-means clusters those, and then a random change to an anchor is kept if it helps.
constexpr std::size_t sampled_labels = 4096;
constexpr double least_zoom = 0.8;
constexpr double most_zoom = 1.25;
constexpr double least_side_px = 2;
constexpr int clustering_rounds = 30;
constexpr int mutations = 1000;
constexpr double mutation_sigma = 0.1;  ///< Of a side's logarithm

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
  for (int round = 0; round < clustering_rounds; ++round) {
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
  Random random{0};
  Anchors sample(sampled_labels);
  for (Extent& size : sample) {
    const double zoom = random.uniform(least_zoom, most_zoom);
    size = sizes[random.below(sizes.size())];
    for (float& side : size) side = std::max(side * zoom, least_side_px);
  }
  sort_by_area(sample);

  Anchors best = cluster_sizes(sample, count);
  double best_fitness = anchor_fitness(sample, best);
  for (int trial = 0; trial < mutations; ++trial) {
    Anchors changed = best;
    for (float& side : changed[random.below(count)]) side *= std::exp(random.normal(0, mutation_sigma));
    if (const double fitness = anchor_fitness(sample, changed); fitness > best_fitness) {
      best = changed;
      best_fitness = fitness;
    }
  }
  for (Extent& anchor : best)
    for (float& side : anchor) side = std::round(4 * side) / 4;
  sort_by_area(best);
  return best;
}

Anchors choose_anchors(const Anchors& sizes, const Anchors& current, bool placeholder) {
  const double recall = anchor_recall(sizes, current);
  if (placeholder || recall <= enough_recall) {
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
